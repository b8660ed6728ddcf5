// One accepted connection, through all that it becomes: a series of requests, a tunnel, or an inspected
// connection. It frees itself.
#pragma once

#include "proxy/worker/worker.h"

// Takes the descriptor. A `transparent` client does not know that it has reached a proxy.
// With `turned_away`, the client is told that and nothing else.
void client_start(worker *owner, int descriptor, uint32_t socket_inode, bool transparent,
                  const refusal *turned_away);
