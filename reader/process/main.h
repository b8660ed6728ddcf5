// The reader's process (reader/reader.h). It can read its requests and write its answers, and nothing else.
#pragma once

// Gives the exit code.
int reader_main(void);
