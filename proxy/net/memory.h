// The worker's one budget for bytes in transit, and how much a connection or a stream may take of it now.
//
// It counts every buffer, what owners charge for memory of other kinds, and the HTTP/2 windows that peers
// have not used yet, since a window cannot be taken back. As it fills, portions and windows shrink to a floor
// and no further. So a stream that is being read never waits for one that is not.
#pragma once

#include "base/buffer.h"

enum {
    MEMORY_BUDGET = 64 << 20,
    MEMORY_FLOOR = 16 << 10,   // one TLS record, or one HTTP/2 frame
    MEMORY_PORTION = 64 << 10, // read at once, or left waiting to be sent, while memory is not short
    MEMORY_HOLD_MAX = 16 << 20 // the largest thing that must be held whole: a body, or a decoder's window
};

// Each sets what one owner has, which it remembers in `*noted`. Set it to 0 before that is freed.
void memory_charge(size_t *noted, size_t size);
void memory_promise(size_t *noted, size_t size);
// For what a decoder that never waits may still grow by. Large holds make room for it, and streams do not.
void memory_reserve(size_t *noted, size_t size);

// Whether to move bytes in the smallest pieces, and keep nothing that can be done without.
bool memory_is_short(void);
// Whether all that is left is the part that is kept for one large hold (see worker/memory_queue.h).
bool memory_is_spent(void);

// How much to read at once.
size_t memory_portion(void);
// Whether more may be added to `queued` bytes that wait to be sent.
bool memory_has_room(size_t queued);
// The HTTP/2 window for a stream that now takes `own` bytes of the budget, and whose user has read `read`.
size_t memory_window(size_t own, uint64_t read);

// Returns the heap's free pages to the system.
void memory_give_back(void);
