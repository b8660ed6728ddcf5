// Asks a parent proxy, on a connection to it, for a way to an admitted access's host.
#pragma once

#include "proxy/net/transport.h"
#include "proxy/worker/access/access.h"

// Start from {0}.
typedef struct {
    enum { PARENT_SECURING, PARENT_GREETED, PARENT_LOGGING_IN, PARENT_REQUESTED } step;
    size_t scanned;
} parent_talk;

// With `forwards`, an HTTP parent is not asked for a tunnel, and `wire` is made ready for plain requests.
// STATUS_WAITING until the access's task is woken. STATUS_REFUSED if the parent said no, and any other
// failure if it could not be spoken to.
MUST_USE status parent_talk_run(parent_talk *self, const hop *parent, access_state *admitted, bool forwards,
                                transport *wire);
