// Which registry the owner's npm talks to. A project's .npmrc is never read: an agent could have written it.
#pragma once

#include "base/buffer.h"

// Appends its host, and its port if it has one. False unless ~/.npmrc or the system's settings name a
// registry that speaks HTTPS.
bool npm_registry_find(buffer *out);
