// Times a stream that has stopped. If stile holds back the last of its bytes, the owner is told: the peer may
// be waiting for them, and would otherwise hang with no word of why.
#pragma once

#include "proxy/worker/access/access.h"

// {0} is a stream that is moving. The access that it is given must outlive it.
typedef struct {
    task task;
    const access_state *access; // NULL while it moves
    bool is_upload, has_lasted;
    size_t held;
} stall;

// In milliseconds. STALL_GAP is longer than the gaps in a fast transfer. STALL_ROUND_TRIP is longer than most
// distant peers take to refill a window.
enum { STALL_GAP = 20, STALL_ROUND_TRIP = 250 };

// Whether the stream has been still for `least`. If not, the access's task is woken when it has.
bool stall_has_lasted(stall *self, const access_state *during, milliseconds least);
// The stream has paused with `held` bytes kept back, which may be none.
void stall_report_later(stall *self, const access_state *during, bool is_upload, size_t held);
// Call when the stream moves again, and before freeing the stall.
void stall_end(stall *self);
