// One established connection to an origin. It frees itself when it can carry no more requests.
#pragma once

#include "proxy/worker/access/access.h"
#include "proxy/worker/stream/http1_stream.h"
#include "proxy/worker/stream/http2.h"

typedef struct {
    task task;
    pool_member available;
    pool_entry *entry;
    transport *transport;
    ip_address address;
    address_source source;
    bool busy;
    bool declined_http2; // HTTP/2 was offered as the first choice, and the origin chose HTTP/1
    http1_stream http1;
    http2_session *http2; // NULL for HTTP/1
} origin;

// Takes `wire`, even if it fails. Any TLS on it has been verified. It starts in the pool.
MUST_USE status origin_new(pool_entry *where, transport *wire, bool http2, const access_state *dialled_by,
                           origin **out);
// Whether it has room for a request and, as far as can be told, the origin has not closed it.
bool origin_can_serve(origin *self);
MUST_USE status origin_open_stream(origin *self, task *user, stream **out);
