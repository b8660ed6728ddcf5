// Data too large for a message travels in a file in memory, sealed against change (Linux's memfd).
#pragma once

#include "base/buffer.h"

// The receiver reads it with descriptor_read_all.
MUST_USE status sealed_file_make(slice contents, int *descriptor);
