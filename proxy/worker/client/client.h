// One accepted connection, through all that it becomes: a series of requests, a tunnel, or an inspected
// connection. It frees itself.
#pragma once

#include "proxy/worker/shared/worker.h"

typedef struct {
    uint32_t socket_inode;
    bool is_inside;      // it is the command of `stile run`
    bool is_transparent; // it does not know that it has reached a proxy
    bool speaks_tls;     // to the proxy itself
    bool needs_token;
    const refusal *turned_away; // if set, the client is told that and nothing else
} arrival;

// Takes the descriptor.
void client_start(worker *owner, int descriptor, const arrival *how);
