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

// Each of these sets one owner's share to `size`, and keeps it in `*noted`. Set the share to 0 before freeing
// the owner. A charge is memory in use, and a promise is an HTTP/2 window not yet used.
void memory_charge(size_t *noted, size_t size);
void memory_promise(size_t *noted, size_t size);
// Sets aside what a decoder that cannot wait may still grow by. It counts towards memory_is_spent, but does
// not shrink portions or windows.
void memory_reserve(size_t *noted, size_t size);

// Whether to move bytes in the smallest pieces, and keep nothing that can be done without.
bool memory_is_short(void);
// Whether only the part kept for one large hold is left (see proxy/worker/shared/memory_queue.h).
bool memory_is_spent(void);

// How much to read at once.
size_t memory_portion(void);
// Whether more may be added to `queued` bytes that wait to be sent.
bool memory_has_room(size_t queued);
// The HTTP/2 window for a stream that now takes `own` bytes of the budget, and whose user has read `read`.
size_t memory_window(size_t own, uint64_t read);

// Returns the heap's free pages to the system.
void memory_give_back(void);
