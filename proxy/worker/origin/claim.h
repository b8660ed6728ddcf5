// Gets an admitted request a stream to its origin: on a pooled connection, or on one that it dials and
// verifies.
#pragma once

#include "proxy/worker/origin/approach.h"

// Start from {0}, and set the first four.
typedef struct {
    bool secure;
    bool fresh;       // no pooled connection will do
    bool needs_http2; // as gRPC does, whatever the origin has said of other requests
    tls_offer offer;

    task *waiter;
    bool is_pioneer;
    site *site;
    approach *approach;
    transport *transport;
} claim;

// Gives STATUS_WAITING until the visit's task is woken, and gives up when that task is overdue.
MUST_USE status claim_run(claim *self, visit *admitted, stream **out, refusal *why);
// Leaves it ready to run again.
void claim_cancel(claim *self);
