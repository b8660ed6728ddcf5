// Parses a .env file. No I/O.
#pragma once

#include "reader/env_file.h"

// Adds the entries of `text`, which is as text_file_decode leaves it. The message of a failure quotes
// nothing, and starts "line N: ". `out` then holds the entries before that line.
MUST_USE status dotenv_parse(slice text, env_file *out);
