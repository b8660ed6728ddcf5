// The messages by which a held connection or request gets its question put to the owner.
#pragma once

#include "base/names/client_name.h"
#include "proxy/policy/exceptions.h"

enum { QUESTION_ID_LENGTH = 6, ASKED_ACTIONS_MAX = 48 << 10, ASKED_ARGUMENTS_MAX = 1024 };

// Borrows its text.
typedef struct {
    uint64_t waiter; // the worker's number for what is held
    authority to;
    uint32_t socket_inode; // the client's, or 0
    slice method, override, path;
    excess_kind excess;
    client_name client;
    slice rate_rule, digest;    // see `policy_query`
    const action_list *actions; // those that are asked about, or NULL
    slice arguments;            // theirs, for the owner to read
    bool has_body;              // see `judge_query`
    pid_t program;              // that asks, if the keeper knows it. This is not packed.
} approval_request;

void approval_request_pack(const approval_request *self, buffer *out);
// `actions` is where `out` keeps those. Free it after a failure too.
MUST_USE status approval_request_unpack(unpacker *from, approval_request *out, action_list *actions);

// An answer that outlasts one use is not sent this way. It comes with new settings.
typedef enum {
    REPLY_HELD,     // the question is open, and someone is there to answer
    REPLY_NOBODY,   // it is open, and nobody is
    REPLY_AWAY,     // it is open, and kept for an owner who is away
    REPLY_TOO_MANY, // it was not opened
    REPLY_AGAIN,    // its answer served another waiter, so ask anew
    REPLY_DENY_ONCE,
    REPLY_READ_ONCE,
    REPLY_ALLOW_ONCE,
} approval_reply;

// What the agent is told of a question that stays open.
#define TOLD_OWNER_IS_AWAY "the owner is away; the question is kept for them, so go on with other work"
#define TOLD_NO_ANSWER_YET                                                                                   \
    "the owner has not answered yet; the question is still open, so go on with other work and try again "    \
    "later"
