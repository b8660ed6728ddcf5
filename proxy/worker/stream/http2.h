// HTTP/2 on one transport, towards a client or an origin. Each of its streams is a `stream`.
#pragma once

#include "proxy/net/transport.h"
#include "proxy/worker/stream/stream.h"

typedef struct http2_session http2_session;

// The transport stays its owner's, whose task must call http2_session_run.
MUST_USE status http2_session_new(transport *wire, bool faces_client, http2_session **out);
// Reads and writes what it can. Gives STATUS_WAITING while the connection lives or any stream has a user.
// Then STATUS_NOT_FOUND, or STATUS_REFUSED with `why` if the peer broke the protocol.
MUST_USE status http2_session_run(http2_session *self, refusal *why);
bool http2_session_is_in_use(const http2_session *self);
// When a request's head that is not yet whole began to arrive, on the loop's clock, or 0.
milliseconds http2_session_head_began(const http2_session *self);
// Says goodbye. Call it only when no stream has a user. Takes NULL.
void http2_session_free(http2_session *self);

// From a client: the next new stream, which the caller must use or release. STATUS_WAITING if there is none.
// STATUS_REFUSED gives a stream too, whose head was bad.
MUST_USE status http2_session_accept(http2_session *self, stream **out, http_head *request, refusal *why);

// To an origin.
// Whether it has answered HTTP_1_1_REQUIRED, for a stream or for the connection.
bool http2_session_requires_http1(const http2_session *self);
bool http2_session_can_open(const http2_session *self);
MUST_USE status http2_session_open(http2_session *self, task *user, stream **out);
