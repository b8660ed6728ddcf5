// A response on its way to the agent: wherever a secret's value appears, the stand-in takes its place.
#pragma once

#include "proxy/wire/message.h"
#include "vault/credentials.h"

// The content codings that a client asked for, one bit each.
typedef unsigned coding_set;

// Narrows the request's Accept-Encoding to codings that can be read, and tells which those are.
MUST_USE status inbound_negotiate(const credentials *secrets, http_head *request, coding_set *asked);

// Redacts a head of any status, or trailers.
MUST_USE status inbound_redact_head(const credentials *secrets, http_head *head);

typedef struct body_filter body_filter;

// For a final response. Makes its coding and length true of what the filter will give, and fails if the body
// could not be read. *out is NULL if the body needs no filter. `secrets` must outlive the filter.
MUST_USE status body_filter_new(const credentials *secrets, coding_set asked, http_head *response,
                                body_filter **out);
// For what follows a switch to WebSocket.
MUST_USE status body_filter_for_frames(const credentials *secrets, body_filter **out);
// Takes some of `*in` and gives at most 128 KiB that is safe to send, which points into `*in` or into the
// filter and is valid until the next call. Call it until both are empty. After a failure, abort the response.
MUST_USE status body_filter_next(body_filter *self, slice *in, slice *out);
// At the true end of the body, never after an abort, gives what was held back. Call it until `*out` is empty.
MUST_USE status body_filter_finish(body_filter *self, slice *out);
// Takes NULL.
void body_filter_free(body_filter *self);
