// Gets an admitted request a stream to its origin: on a pooled connection, or on one that it
// dials and verifies.
#pragma once

#include "proxy/worker/origin/connect_attempt.h"
#include "proxy/worker/stream/stream.h"

// Start from {0}, and set `secure`, `fresh`, `needs_http2` and `offer`.
typedef struct {
    bool secure;
    bool fresh;       // no pooled connection will do
    bool needs_http2; // as gRPC does, whatever the origin has said of other requests
    tls_offer offer;

    task *waiter;
    bool is_first_dialler;
    pool_entry *entry;
    connect_attempt *connect_attempt;
    transport *transport;
} checkout;

// Gives STATUS_WAITING until the access's task is woken, and gives up when that task is overdue.
MUST_USE status checkout_run(checkout *self, access_state *admitted, stream **out, refusal *why);
// Leaves it ready to run again.
void checkout_cancel(checkout *self);
