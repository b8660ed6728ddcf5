// The steps by which one origin or another rewrites a path before it routes it. A reading of a path is what
// some of these steps, in some order, make of it.
#pragma once

#include "base/buffer.h"

// Appends what the step makes of `path`, which starts with a slash. So does the result.
typedef void path_step(slice path, buffer *out);

// Decodes percent escapes once, %uXXXX among them.
path_step path_decode;
// The same, but escaped slashes and backslashes stay escaped.
path_step path_decode_segments;
// Turns overlong UTF-8, full-width forms and look-alike dots and slashes into ASCII.
path_step path_fold_unicode;
path_step path_turn_backslashes;
// Drops ";name=value" from each segment.
path_step path_drop_parameters;
// Ends the path at a "?", a "#" or a NUL.
path_step path_cut_short;
// Drops control characters, and the spaces and dots that end a segment.
path_step path_trim_segments;
// Drops empty segments and ".".
path_step path_merge_slashes;
path_step path_drop_final_slash;

// Whether a segment is "..", or more dots than that, spaces and control characters aside.
bool path_climbs(slice path);
// True for most paths: no step but path_drop_final_slash would change it.
bool path_is_plain(slice path);
// Removes a slash and the segment after it, and returns the segment.
slice path_take_segment(slice *path);
