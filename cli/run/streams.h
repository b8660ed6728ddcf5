// What becomes of each standard stream: a terminal is replaced by a pseudo-terminal, and the rest are passed
// on.
#pragma once

#include "cli/run/job_message.h"

typedef struct {
    char layout[STREAM_COUNT + 1]; // see job_message.h
    descriptor_list terminals;     // one stream for each different terminal
    descriptor_list passed;
    bool shared; // other programs of a pipeline may want the keyboard
    bool piped;  // one of them may show the command's output on the terminal
} streams;

// The descriptors in `out` are borrowed.
MUST_USE status streams_survey(streams *out);
