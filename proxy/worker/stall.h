// Tells the owner when a stream has stopped while stile holds back the last of its bytes. The peer may be
// waiting for them, and would otherwise hang with no word of why.
#pragma once

#include "proxy/worker/visit.h"

// {0} is a stream that has never paused.
typedef struct {
    task task;
    const visit *visit;
    bool is_upload;
    size_t held;
} stall;

// The stream has paused with `held` bytes kept back, which may be none. `during` must outlive the stall.
void stall_begin(stall *self, const visit *during, bool is_upload, size_t held);
// Call when the stream moves again, and before freeing the stall.
void stall_end(stall *self);
