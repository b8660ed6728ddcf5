// Keeps what one request holds beyond a stream's window within the worker's budget: a body or a message that
// must be whole, and the windows of its decoders.
#pragma once

#include "proxy/worker/stages/pipeline.h"

// Start from {.holder.owner = TASK, .pipeline = ...}.
typedef struct {
    memory_holder holder;
    pipeline *pipeline;
    size_t windows_charged;
    enum { BODY_GATHERING = 1, BODY_UNSENT } held_body; // or 0: what is left of it is a spare copy
    bool has_moved;                                     // in this run of its task
} request_memory;

// Call before taking more from a stream. STATUS_WAITING until there is memory for what that may hold.
MUST_USE status request_memory_await(request_memory *self, direction way, stream *from);
// Refuses a request that has waited too long for memory, or has kept others waiting.
MUST_USE status request_memory_check(const request_memory *self, refusal *why);
// Call at the end of each run. A request that is still decoding its body is waiting on its client.
void request_memory_note(request_memory *self, bool has_request_ended);
// Call once all that it held has been freed.
void request_memory_end(request_memory *self);
