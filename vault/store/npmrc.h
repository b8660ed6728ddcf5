// Which registries the owner's npm talks to. A project's .npmrc is never read: an agent could
// have written it.
#pragma once

#include "base/buffer.h"

// A later file overrides an earlier.
#define NPMRC_PATHS "/usr/local/etc/npmrc /usr/etc/npmrc /etc/npmrc ~/.npmrc"

// Removes lines up to the next that sets `registry` or `@SCOPE:registry`. False if there is none.
bool npmrc_next_registry(slice *lines, slice *key, slice *url);
// Gives an empty buffer the host and port of the `registry` in force. False if there is none in HTTPS, or it
// cannot be told.
bool npmrc_find_registry(buffer *out);
