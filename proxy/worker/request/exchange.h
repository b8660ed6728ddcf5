// One inspected request, from its head to its record: settle the name, ask the rules, swap, reach the origin,
// relay and redact. It is the same for every entrance and every version of HTTP.
#pragma once

#include "proxy/filter/addressing.h"
#include "proxy/worker/access/access.h"
#include "proxy/worker/stream/stream.h"

// Takes the contents of `request`. Unless it fails, the exchange runs by itself and in the end releases
// `client`.
MUST_USE status exchange_start(const access_state *connection, stream *client, const entrance *through,
                               http_head *request);
// Sends a whole refusal down a client's stream. `to` may be NULL.
void exchange_respond(stream *client, const refusal *why, const authority *to, bool closes);
