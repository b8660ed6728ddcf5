// The reader's process (reader/reader.h). It can read its requests and write its answers, and nothing else.
#pragma once

#include <stdbool.h>

// Gives the exit code.
int reader_main(bool reads_rules);
