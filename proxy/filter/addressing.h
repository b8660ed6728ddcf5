// Works out where a request is going, and checks that it names one host: its target, its Host field and the
// CONNECT that it came through must all agree.
#pragma once

#include "proxy/filter/refusal.h"

// How a request reached stile.
typedef struct {
    const authority *connected_to; // the target of the CONNECT around it, or NULL
    bool over_tls;
} entrance;

// Sets the request's scheme and authority to what will be sent. `to` is left alone unless a valid
// name was found.
MUST_USE status addressing_settle(const entrance *through, http_head *request, authority *to, refusal *why);
// The method that a field such as X-HTTP-Method-Override names, or an empty slice. Refuses a field that only
// some servers would read as framing.
MUST_USE status addressing_find_override(const http_head *request, slice *method, refusal *why);
// Reads the target of a CONNECT.
MUST_USE status addressing_settle_connect(const http_head *request, authority *to, refusal *why);
