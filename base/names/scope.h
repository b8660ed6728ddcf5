// The methods and paths that narrow a rule or a pin.
//
// Origins disagree about what a path means, so a path is read in each way that one might. It is granted only
// if every reading is in scope, and restricted if any is.
#pragma once

#include "base/names/target.h"

// A path and a pattern with more readings between them are doubtful. An honest path has a handful.
enum { SCOPE_READINGS_MAX = 48 };

// {0} holds every request.
typedef struct {
    char *methods; // upper case, with commas between; NULL for all
    char *path;    // "*" is one segment and "**" any number; NULL for all
} scope;

MUST_USE status scope_set_methods(scope *self, slice list);
MUST_USE status scope_set_path(scope *self, slice pattern);
// Exactly one request's method and path, with any query. The agent chose those, so this fails unless
// in a scope they mean themselves and nothing more. `override` is a second method that the request
// names, or empty.
MUST_USE status scope_set_request(scope *self, slice method, slice override, slice path);
bool scope_is_everything(const scope *self);
// `path` is as the client sent it. Its query is ignored.
bool scope_has(const scope *self, slice method, slice path, match_purpose purpose);
// The same for one pattern.
bool scope_path_matches(slice pattern, slice path, match_purpose purpose);
// The same for any of several, with spaces between.
bool scope_path_matches_any(const char *patterns, slice path, match_purpose purpose);
// Visits each reading of a path with no query, or of a pattern. False, with none visited, if it is doubtful
// or has more than `most`.
MUST_USE bool scope_visit_readings(slice path, size_t most, void (*visit)(slice reading, void *context),
                                   void *context);
void scope_free(scope *self);
