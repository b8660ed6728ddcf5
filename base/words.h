// Texts that each have a NUL after them, as a program's arguments and environment take them.
#pragma once

#include "base/buffer.h"

void words_put(buffer *self, const char *word);
// Points into `words`, and ends with NULL. NULL if out of memory.
char **words_list(slice words);
void words_free(char **list);
DEFINE_OWNED(char *, words_free)
