// The messages by which a held connection or request gets its question put to the owner.
#pragma once

#include "base/names/client_name.h"
#include "proxy/policy/exceptions.h"

enum { QUESTION_ID_LENGTH = 6 };

// Borrows its text.
typedef struct {
    uint64_t waiter; // the worker's number for what is held
    authority to;
    uint32_t socket_inode; // the client's, or 0
    slice method, override, path;
    bool upload; // see `policy_query`
    client_name client;
} approval_request;

void approval_request_pack(const approval_request *self, buffer *out);
MUST_USE status approval_request_unpack(unpacker *from, approval_request *out);

// An answer that outlasts one use is not sent this way. It comes with new settings.
typedef enum {
    REPLY_HELD,     // the question is open, and someone is there to answer
    REPLY_NOBODY,   // it is open, and nobody is
    REPLY_TOO_MANY, // it was not opened
    REPLY_AGAIN,    // its answer served another waiter, so ask anew
    REPLY_DENY_ONCE,
    REPLY_READ_ONCE,
    REPLY_ALLOW_ONCE,
} approval_reply;
