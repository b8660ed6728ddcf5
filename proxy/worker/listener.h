// Accepts connections, and turns away any that is not from the owner's user id.
#pragma once

#include "proxy/worker/worker.h"

// Takes the listening socket.
MUST_USE status listener_start(worker *owner, int descriptor);
// Nothing is accepted before the first settings come. Call this when they have.
void listeners_wake(worker *owner);
bool listeners_have(const worker *owner, const endpoint *address);
