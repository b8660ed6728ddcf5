// Checks each line of a .stile.conf with the parser of rules, and notes what it opens
// (reader/repository_rules.h).
#pragma once

#include "base/buffer.h"

MUST_USE status repository_lines_pack(slice saved, slice path, buffer *out);
