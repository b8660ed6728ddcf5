// Fetches the values of secrets that have a source (vault/sources/source.h): one at a time, in a child
// process, and only when the worker wants one.
#pragma once

#include "proxy/keeper/keeper.h"

#include <uv.h>

// {0} is idle.
typedef struct {
    json_t *wanted; // names, the first of which is being fetched
    struct fetch *running;
} refresher;

MUST_USE status refresh_want(keeper *self, slice name);
// Moves what has been fetched from the secrets that were in use to those just loaded, where they are the
// same.
void refresh_carry_over(secret_list *old, secret_list *loaded);
void refresh_free(keeper *self);
