// What becomes of each standard stream: a terminal is replaced by a pseudo-terminal, and the rest
// are passed on.
#pragma once

#include "run/inside/job_message.h"

typedef struct {
    char layout[STREAM_COUNT + 1]; // see job_message.h
    descriptor_list terminals;     // one stream for each different terminal
    descriptor_list passed;
    bool shared; // other programs of a pipeline may want the keyboard
    bool piped;  // one of them may show the command's output on the terminal
    bool copied; // the first of `passed` is a copy of standard input
} streams;

// The descriptors in `out` are borrowed.
MUST_USE status streams_survey(streams *out);
// If standard input is a file opened for reading, passes a copy instead. Through /proc/self/fd the command
// could open the file itself for writing, whatever the sandbox's mounts say.
MUST_USE status streams_protect_input(streams *self);
// Closes the copy, and leaves standard input where the command stopped reading.
void streams_release(streams *self);
