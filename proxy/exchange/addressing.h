// Works out where a request is going, and holds it to one name: its target, its Host field and the CONNECT
// that it came through must all agree.
#pragma once

#include "proxy/exchange/refusal.h"

// How a request reached stile.
typedef struct {
    const authority *connected_to; // the target of the CONNECT around it, or NULL
    bool over_tls;
} entrance;

// Sets the request's scheme and authority to what will be sent. `to` is left alone unless a valid name was
// found.
MUST_USE status addressing_settle(const entrance *through, http_head *request, authority *to, refusal *why);
// The same for a CONNECT.
MUST_USE status addressing_settle_connect(const http_head *request, authority *to, refusal *why);
