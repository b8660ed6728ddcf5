// The options of a rule that are about actions: git=, ref=, graphql=, tool=, repo=, json= and hosted=.
#pragma once

#include "proxy/policy/action.h"

#include "base/names/target.h"

typedef enum {
    LIMIT_REPO,
    LIMIT_GIT,
    LIMIT_REF,
    LIMIT_GRAPHQL,
    LIMIT_TOOL,
    LIMIT_JSON,
    LIMIT_HOSTED,
    LIMIT_KINDS
} limit_kind;

// {0} holds every action.
typedef struct {
    // Each is NULL, or a list with commas between. The conditions of LIMIT_JSON have spaces between.
    char *values[LIMIT_KINDS];
} action_limits;

// Takes one option's value as it was typed.
MUST_USE status action_limits_add(action_limits *self, limit_kind kind, slice value);
// Refuses options that together could match nothing.
MUST_USE status action_limits_check(const action_limits *self, match_purpose purpose);
// Free `out` after a failure too.
MUST_USE status action_limits_copy(const action_limits *self, action_limits *out);
// Appends each option, after a space.
void action_limits_spell(const action_limits *self, buffer *out);
void action_limits_free(action_limits *self);

// What a request must be read for, to be judged by them. 0 if they hold every action.
action_topics action_limits_topics(const action_limits *self);
// Whether git= has it.
bool action_limits_have_verb(const action_limits *self, git_verb wanted);
