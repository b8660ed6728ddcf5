// Tells where the messages of a streamed body end, for the content types that say so.
#pragma once

#include "proxy/wire/message.h"

// {0} is a body with no frames.
typedef struct {
    const struct framed_type *type;
    bool has_ended_a_frame, is_at_end;
    unsigned prefix_length; // how much of the present frame's prefix has come
    uint32_t remaining;
    uint32_t digits; // of base64, that are not yet decoded
    unsigned digit_count, padding_count;
} framing;

// A body of a stated length has no frames: it is no stream, and its end will come.
framing framing_of(const http_head *head);
// Takes the body's next bytes. A body that does not start as its Content-Type says is treated as having no
// frames. One that breaks its framing after a whole frame fails.
MUST_USE status framing_read(framing *self, slice bytes);
// Whether the last byte taken ended a frame.
bool framing_is_at_end(const framing *self);
