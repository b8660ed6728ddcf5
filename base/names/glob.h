// Patterns with stars, for paths, refs and names.
#pragma once

#include "base/names/target.h"

// A match to restrict ignores letter case.

// "*" stands for any run of bytes.
bool glob_has_text(slice pattern, slice text, match_purpose purpose);
// The same for a list of patterns, with commas between.
bool glob_list_has(slice patterns, slice text, match_purpose purpose);
// Both start with a slash. "*" stands for a segment or part of one, and "**" for any number of segments.
bool glob_has_segments(slice pattern, slice text, match_purpose purpose);
// The same, and on each side a percent escape is the character that it stands for.
bool glob_has_path(slice pattern, slice path, match_purpose purpose);
// Fails if "**" is only part of a segment.
MUST_USE status glob_check_segments(slice pattern);
