// What `stile write`, `read` and `hide` share: adding a line about a path to the rules.
#pragma once

#include "cli/command.h"
#include "proxy/policy/policy_settings.h"

extern const flag path_line_flags[];

MUST_USE status path_line_add(invocation *call, const char *keyword, policy_file_kind kind);
// A path as typed, made absolute. It keeps a final slash, and has no "." or "..".
MUST_USE status path_line_resolve(const char *typed, file_path *out);
