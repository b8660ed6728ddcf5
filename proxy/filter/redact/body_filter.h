// Clears a body of secrets as it streams, whatever its coding and in either direction.
#pragma once

#include "proxy/filter/guard/guard_scanner.h"

// The content codings that a client asked for, one bit each.
typedef unsigned coding_set;

typedef struct body_filter body_filter;

// For a body that goes on decoded: drops what was true only of the coded bytes.
MUST_USE status body_filter_describe_as_plain(http_head *head);
// For a final response. Makes its coding and length true of what the filter will give, and fails if the body
// could not be read. *out is NULL if the body needs no filter. `secrets` must outlive the filter.
MUST_USE status body_filter_new(const credentials *secrets, coding_set asked, http_head *response,
                                body_filter **out);
// The same for a request. Under `mask`, a compressed body is sent decoded; otherwise it is sent as it came,
// and fails at a match.
MUST_USE status body_filter_for_request(const credentials *secrets, guard_scanner *watching,
                                        http_head *request, body_filter **out);
// For what follows a switch to WebSocket: the client's frames if `watching` is set, and else the origin's.
MUST_USE status body_filter_for_frames(const credentials *secrets, guard_scanner *watching,
                                       body_filter **out);
// Takes some of `*in` and gives at most 128 KiB that is safe to send, which points into `*in` or into the
// filter and is valid until the next call. Call it until both are empty. After a failure, abort the message.
MUST_USE status body_filter_next(body_filter *self, slice *in, slice *out);
// Call when no more of the body has come for now, until `*out` is empty: the peer may be waiting for what is
// held. Gives all of it at the end of a frame, and elsewhere what cannot be the start of a match.
MUST_USE status body_filter_pause(body_filter *self, slice *out);
// How many held bytes the peer could be waiting for. A response of a stated length has none: its
// end will come.
size_t body_filter_awaited(const body_filter *self);
// At the true end of the body, never after an abort, gives what was held back. Call it until `*out` is empty.
MUST_USE status body_filter_finish(body_filter *self, slice *out);
// Gives back spare memory, and ends the life of the last output. Takes NULL.
void body_filter_shrink(body_filter *self);
// As decoder_window. Takes NULL.
size_t body_filter_window(const body_filter *self);
// Takes NULL.
void body_filter_free(body_filter *self);
