// Unpredictable bytes from the kernel. Nothing is safe without them, so a failure aborts.
#pragma once

#include "base/slice.h"

void random_fill(void *out, size_t count);
// `count` characters, each drawn evenly from `alphabet`, which has 1 to 256. No NUL is added.
void random_text(char *out, size_t count, slice alphabet);
