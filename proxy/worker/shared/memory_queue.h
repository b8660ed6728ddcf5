// Takes turns among the requests that cannot work in small pieces: those that hold a whole body, or
// a decoder's window.
//
// While the budget lasts, all of them proceed. Once it is spent, one at a time proceeds, using a part of the
// budget that is kept for this, and the rest wait. That one needs nothing from the others to finish, so they
// cannot deadlock. If it stalls while they wait, it is refused.
#pragma once

#include "proxy/net/loop.h"

enum {
    HOLD_SMALL = 64 << 10, // a request may hold this much without a turn
    HOLD_PATIENCE = 10000, // how long it may stall in its turn
};

// Start from {.owner = TASK}.
typedef struct {
    task *owner;
    list_link waiting;
    size_t size;
    bool has_waited, must_make_way;
} memory_holder;

typedef struct {
    list waiting;
    memory_holder *turn; // the one that may go on, or NULL
    size_t size_before_turn;
    milliseconds moved_at; // its last progress
    bool newest_next;
    task review;
} memory_queue;

void memory_queue_init(memory_queue *self, loop *owner);
// While the budget is spent, call it before a step that may hold more. If it gives false, the owner is woken
// when it may try again.
bool memory_queue_admit(memory_queue *self, memory_holder *holder);
// Call whenever the owner has run, with what it now holds and whether any of its bytes moved.
void memory_queue_note(memory_queue *self, memory_holder *holder, size_t size, bool moved);
void memory_queue_leave(memory_queue *self, memory_holder *holder);
