// Finds which lines two texts have in common.
#pragma once

#include "base/buffer.h"

// Appends the answer of READ_DIFFERENCE.
MUST_USE status line_diff_pack(slice before, slice after, buffer *out);
