// Moves a request to its origin and the response back, through the stages.
#pragma once

#include "proxy/worker/request/request_memory.h"

// Set `pipeline` and `memory`, and leave the rest zero.
typedef struct {
    pipeline *pipeline;
    request_memory *memory;
    stream *origin; // NULL until there is one

    bool request_ended, hung_up;
    size_t held_sent; // of a held body
    // Whether the part of a streamed body that was sent is still kept, in case the request has to be retried.
    bool can_resend;
    buffer sent_body;

    bool origin_ended, origin_closes;
    bool response_began, response_ended; // towards the client
} request_relay;

// Takes the stream. Sends the head, and all of the body that an earlier try has sent.
MUST_USE status request_relay_start(request_relay *self, stream *origin, bool may_resend);
// Moves what it can in both directions. STATUS_WAITING until there is no more to move.
MUST_USE status request_relay_run(request_relay *self, refusal *why);
// Lets go of the origin's stream, if it has one.
void request_relay_stop(request_relay *self);
void request_relay_free(request_relay *self);
