// How commands find this user's running proxies. Each has a small file under the runtime folder, and holds a
// lock on it for as long as it lives, so a proxy that was killed is not taken for a running one.
#pragma once

#include "base/home.h"
#include "base/json.h"

typedef struct {
    file_path path;
    int lock;
} registration;

// `about` has at least "session", "kind", "pid", "started", "project" and "listen".
MUST_USE status registry_join(const home *where, const char *session, const json_t *about, registration *out);
void registry_leave(registration *self);
// An array of what each running proxy said about itself, the oldest first.
MUST_USE status registry_list(const home *where, json_t **out);
