// Reads one line of a rules file.
#pragma once

#include "base/arena.h"
#include "proxy/policy/rule.h"

// Each is within the line, without the blanks around it. A blank line or a comment has no keyword.
typedef struct {
    slice keyword, arguments, comment;
} line_parts;

MUST_USE status line_split(slice text, line_parts *out);

typedef struct {
    rule rule;     // with no source, line or reason
    slice written; // its target, within the line
} written_rule;

// A rule for each of a line's targets. {0} is empty.
typedef struct {
    written_rule *items;
    size_t count;
    arena memory; // holds the items and their `text`
} rule_line;

// False if the keyword is not that of a rule.
MUST_USE bool verdict_parse(slice keyword, verdict *out);
// Free `out` after a failure too.
MUST_USE status rule_line_parse(verdict action, slice arguments, rule_line *out);
void rule_line_free(rule_line *self);
// Frees the target and the scope.
void rule_free(rule *self);
