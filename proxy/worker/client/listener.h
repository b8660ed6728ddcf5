// Accepts connections. On the host, a client needs a token unless it has the owner's user id and is in the
// owner's network namespace.
#pragma once

#include "proxy/channel/inside.h"
#include "proxy/worker/shared/worker.h"

// Takes the listening socket.
MUST_USE status listener_start(worker *owner, socket_role role, int descriptor);
// Nothing is accepted before the first settings come. Call this when they have.
void listeners_wake(worker *owner);
