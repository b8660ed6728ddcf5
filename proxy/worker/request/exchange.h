// One inspected request, from its head to its record: takes it through the stages, reaches the origin,
// and tries again where that is safe. It is the same for every entrance and every version of HTTP.
#pragma once

#include "proxy/filter/addressing.h"
#include "proxy/worker/access/access.h"
#include "proxy/worker/stream/stream.h"

// Takes the contents of `request`. Unless it fails, the exchange runs by itself and in the
// end releases `client`.
MUST_USE status exchange_start(const access_state *connection, stream *client, const entrance *through,
                               http_head *request);
// Sends a whole refusal down a client's stream. `to` may be NULL.
void exchange_respond(stream *client, const refusal *why, const authority *to, bool closes);
