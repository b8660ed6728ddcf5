// Opens a path that an agent may have written, linked or renamed, so that it cannot be led elsewhere.
// docs/guide/confinement.md lists each such path.
//
// The path is resolved, each link on the way is judged, and the result is opened with no link followed. So a
// link that is planted in between makes it fail.
#pragma once

#include "config/agent_reach.h"

// What becomes of a link in a folder that an agent can write.
typedef enum {
    LINKS_REFUSED,
    LINKS_WITHIN, // followed if the path ends in the same folder, and not among stile's own files
} link_policy;

// `path` may be relative, and need not exist. STATUS_INVALID, naming the link and where it leads, if refused.
MUST_USE status agent_path_resolve(agent_reach reach, const char *path, link_policy links, file_path *real);
// Like file_read_exact, but never reads the vault's key or passphrase, however `real` was arrived at.
MUST_USE status agent_path_read_real(const home *where, const char *real, buffer *out);
// Both of those.
MUST_USE status agent_path_read(agent_reach reach, const char *path, link_policy links, buffer *out);
// Like file_replace, with LINKS_REFUSED.
MUST_USE status agent_path_replace(agent_reach reach, const char *path, slice contents, mode_t mode);
