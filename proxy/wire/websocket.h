// Reads and writes the headers of WebSocket frames (RFC 6455, 5), with no extension in use.
#pragma once

#include "base/buffer.h"

enum { WEBSOCKET_CONTINUATION = 0, WEBSOCKET_TEXT = 1, WEBSOCKET_BINARY = 2, WEBSOCKET_CONTROL_MAX = 125 };

typedef struct {
    char bytes[4];
} websocket_mask;

// {0} reads a server's frames. Set `masked` for a client's.
typedef struct {
    bool masked;
    // Of the frame being read.
    bool final;
    uint8_t opcode;
    uint64_t length, remaining;
    websocket_mask mask;

    bool in_frame, in_message;
    uint8_t header[14];
    size_t header_length;
} websocket_reader;

// Takes header bytes from `*input`, in any pieces. STATUS_WAITING until the header is whole.
MUST_USE status websocket_read_header(websocket_reader *self, slice *input);
// Takes as much of the frame's payload as `*input` has. `in_frame` is false once that is all of it.
slice websocket_read_payload(websocket_reader *self, slice *input);

static inline bool websocket_is_control(uint8_t opcode) {
    return opcode & 8;
}

// For a frame from a server, which has no mask.
void websocket_write_header(bool final, uint8_t opcode, uint64_t length, buffer *out);
// For a frame from a client.
void websocket_write_masked_header(bool final, uint8_t opcode, uint64_t length, websocket_mask mask,
                                   buffer *out);
// Appends `payload`, which starts `offset` bytes into its frame, with the mask put on or taken off.
void websocket_put_masked(slice payload, websocket_mask mask, uint64_t offset, buffer *out);
