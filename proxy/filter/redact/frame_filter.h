// Clears the WebSocket messages of one side, across their fragments.
#pragma once

#include "proxy/filter/redact/stream_redactor.h"
#include "proxy/wire/websocket.h"

// Start with a new `stream_redactor`, and with `reader.masked` for a client's frames.
typedef struct {
    stream_redactor stream_redactor;
    websocket_reader reader;
    uint8_t next_opcode;   // the message's own until a fragment of it has left
    bool is_last_fragment; // the latest frame of data ends its message, and its header has left
    websocket_mask mask;   // of the frame being written
    uint64_t written;      // of its payload
    buffer unmasked, control, out;
} frame_filter;

// Takes some of `*in` and gives frames, which are valid until the next call.
MUST_USE status frame_filter_next(frame_filter *self, slice *in, slice *out);
// As stream_redactor_pause.
MUST_USE status frame_filter_pause(frame_filter *self, slice *out);
// As stream_redactor_shrink.
void frame_filter_shrink(frame_filter *self);
void frame_filter_free(frame_filter *self);
