// Redacts the WebSocket messages of an origin, across their fragments.
#pragma once

#include "proxy/wire/websocket.h"
#include "vault/redactor.h"

// Start with {.redactor.needles = set}.
typedef struct {
    redactor redactor;
    websocket_reader reader;
    uint8_t next_opcode; // the message's own until a fragment of it has left
    buffer control, out;
} frame_filter;

// Takes some of `*in` and gives frames, which are valid until the next call.
MUST_USE status frame_filter_next(frame_filter *self, slice *in, slice *out);
void frame_filter_free(frame_filter *self);
