// Follows the messages of a gRPC body: each is a flag byte, a length of four bytes, and that many more.
#pragma once

#include "proxy/wire/message.h"

// {0} is the start of a body.
typedef struct {
    unsigned prefix_length; // how much of the present message's first five bytes has come
    uint32_t remaining;
} grpc_reader;

// Whether its Content-Type is gRPC's own. That of gRPC-Web is not.
bool grpc_is_type_of(const http_head *head);
// Takes the body's next bytes. Fails if they cannot be gRPC.
MUST_USE status grpc_read(grpc_reader *self, slice bytes);
bool grpc_is_between_messages(const grpc_reader *self);
