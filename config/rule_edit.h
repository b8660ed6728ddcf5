// Changes a rules file under its lock. Every other line stays as it is, comments and order included, and a
// change after which the rules would not load is not written.
#pragma once

#include "config/rule_files.h"

// `path` is one of the rules files of `where`. `line` is an allow, ask or deny line with no comment, and
// `reason`, or NULL, becomes its comment. Each of its rules is appended, and replaces the same rule with an
// earlier expiry. One that the file has already is left out, and *changed is false if all were.
MUST_USE status rule_edit_add(const home *where, const char *path, slice line, const char *reason,
                              bool *changed);
// The same for several lines: all are saved, or none.
MUST_USE status rule_edit_add_lines(const home *where, const char *path, slice lines, bool *changed);
// Appends a line that is no rule, unless the file has it.
MUST_USE status rule_edit_add_directive(const home *where, const char *path, const char *line, bool *changed);
// The same for a `use` line.
MUST_USE status rule_edit_use(const home *where, const char *path, const char *preset_name);
// Removes the rule that has this text, in its one spelling. STATUS_NOT_FOUND if there is none.
MUST_USE status rule_edit_remove(const home *where, const char *path, slice text);
// Removes each rule with exactly this target, and appends its text and a line end to `removed`.
MUST_USE status rule_edit_forget(const home *where, const char *path, const target *unwanted,
                                 buffer *removed);
