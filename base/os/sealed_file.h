// Data too large for a message travels in a file in memory, sealed against change (Linux's memfd).
#pragma once

#include "base/buffer.h"

MUST_USE status sealed_file_make(slice contents, int *descriptor);
// One that is empty, and open to change.
MUST_USE status memory_file_make(int *descriptor);
// Several processes may share it, so this leaves its position alone.
MUST_USE status sealed_file_read(int descriptor, buffer *out);
