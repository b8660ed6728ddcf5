// How commands find this user's running proxies. Each has a small file under the runtime folder, and holds a
// lock on it for as long as it lives, so a proxy that was killed is not taken for a running one.
#pragma once

#include "base/json.h"
#include "base/os/home.h"

// A session's name is the time of its start, then random letters.
#define SESSION_TIME "%Y%m%d-%H%M%S-" // for strftime, in UTC
enum { SESSION_LENGTH = sizeof "20270131-180000-abcdef" - 1 };

typedef struct {
    file_path path;
    int file;
} registration;

// Call it before making the session's control socket, which is otherwise taken for a dead proxy's.
MUST_USE status registry_join(const home *where, const char *session, registration *out);
// From now on it is listed. `about` has at least "session", "kind", "pid", "started", "project" and "listen".
MUST_USE status registry_announce(registration *self, const json_t *about);
void registry_leave(registration *self);
// An array of what each running proxy said about itself, the oldest first.
MUST_USE status registry_list(const home *where, json_t **out);
// Removes the files and sockets of dead proxies, as listing does.
void registry_tidy(const home *where);

// For an approver that follows every proxy: until *descriptor is closed, a new one knows that it will attach.
MUST_USE status registry_attend(const home *where, int *descriptor);
bool registry_is_attended(const home *where);
