// What the keeper and the worker agree on about the network namespace of `stile run`.
#pragma once

#include "base/names/host.h"

#define STUB_RESOLVER "127.0.0.53" // the only name server inside

enum { INSIDE_PROXY_PORT = 8877 }; // on 127.0.0.1

typedef enum {
    SOCKET_FOR_OWNER,   // a proxy port on the host, where each peer's user id is checked
    SOCKET_FOR_TLS,     // the same, with TLS around all that is said
    SOCKET_FOR_INSIDE,  // the proxy port inside
    SOCKET_TRANSPARENT, // for clients that ignore the proxy: the address that they dialled stands for a name
    SOCKET_RESOLVER,    // where they get those addresses
    SOCKET_FOR_QUERIES, // for asking the kernel about sockets inside
} socket_role;

// The address in 127.64.0.0/10 that stands for a name. `attempt` is 0, unless another name has
// taken that one.
ip_address inside_address_of(const host *name, unsigned attempt);
bool inside_address_is_a_names(const ip_address *address);

// A port of the host's loopback, and the port in the namespace to which it leads.
typedef struct {
    uint16_t outside, inside;
} published_port;
