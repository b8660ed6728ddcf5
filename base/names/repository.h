// A repository on GitHub, as OWNER/NAME, and the patterns of `repo=` and `--repo`. Letter case never counts.
#pragma once

#include "base/buffer.h"

// As a request's repositories: it concerns none, and reads nothing of any.
#define REPOSITORY_NEUTRAL SLICE("*")

bool repository_is_name(slice text);
// Checks names or patterns with commas between, as typed. Gives them in their one spelling, for free().
MUST_USE status repository_parse_patterns(slice typed, char **out);
// Whether the patterns cover each of `names`, which have commas between. False if there are none.
bool repository_patterns_cover(slice patterns, slice names);
