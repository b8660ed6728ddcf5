// Fetches the values of secrets that have a source (vault/sources/source.h): one at a time, in a child
// process, and only when the worker wants one.
#pragma once

#include "proxy/keeper/settings/reloader.h"
#include "proxy/keeper/shared/child_watch.h"

// Its owner sets the first group of members, and leaves the rest zero.
typedef struct {
    secret_table *secrets;
    reloader *reloader;
    child_watcher *children;
    audit *log;

    list wanted; // the first is being fetched
    child_watch fetch;
    int output; // of that child
    milliseconds started, secret_changed;
} refresher;

MUST_USE status refresh_want(refresher *self, slice name);
void refresh_free(refresher *self);
