// What the rules in force leave open to an agent that has been misled, and the change that closes each.
#pragma once

#include "base/json.h"
#include "cli/boundary.h"

// The worst comes first.
typedef enum {
    OPEN_STRICT,
    OPEN_BROAD,
    OPEN_TO_ANYONE,
    OPEN_SOCKET,
    OPEN_CREDENTIAL_FILES,
    OPEN_LOCK,
    OPEN_GUARD,
    OPEN_CREDENTIALS,
    OPEN_MODEL,
    OPEN_UNINSPECTED,
    OPEN_PUSH,
    OPEN_ENVIRONMENT,
    OPEN_FOREIGN,
    OPEN_FOLDER,
    OPEN_LIMIT,
    OPEN_UPLOADS,
    OPEN_KINDS,
} opening_kind;

// Any member may be NULL.
typedef struct {
    const char *remove; // a line of the rules, or one rule in its one spelling
    const char *add;    // lines, with line ends between
    const rule *place;  // where `remove` is written
} rule_fix;

typedef struct {
    const home *where;
    const boundary *in_force;
    json_t *found[OPEN_KINDS]; // arrays of objects, each as --json prints it
} openings;

// Without memory it aborts, because a lost one would read as closed.
PRINTF(4, 5) void openings_add(openings *self, opening_kind kind, rule_fix fix, const char *format, ...);
// Each is in the file of its name.
void openings_of_settings(openings *self);
void openings_of_hosts(openings *self);
void openings_of_paths(openings *self);

// Gives an array of them all, worst first.
MUST_USE status openings_find(const home *where, const boundary *in_force, json_t **out);
MUST_USE status openings_print(const json_t *rows, bool as_json);
