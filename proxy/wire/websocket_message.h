// Gathers WebSocket messages whole from their frames, and writes each as one frame.
#pragma once

#include "proxy/wire/websocket.h"

// Start from {0}, and set `frames.masked` for a client's.
typedef struct {
    websocket_reader frames;
    bool passes_binary; // only text is gathered
    uint8_t opcode;     // of the message that is being gathered, or 0
    bool is_whole;
    buffer message;
} websocket_gatherer;

// Takes some of `*input`. Frames that are not gathered go to `passed` as they came. Do not call it while a
// message `is_whole`. STATUS_TOO_LARGE for a message of more than `most` bytes.
MUST_USE status websocket_gather(websocket_gatherer *self, slice *input, size_t most, buffer *passed);
// Whether `passed` has only part of a frame so far.
bool websocket_is_passing(const websocket_gatherer *self);
// Appends the whole message, and gets ready for the next. `out` is NULL to drop it.
void websocket_release(websocket_gatherer *self, buffer *out);
