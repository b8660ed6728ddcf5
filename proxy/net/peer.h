// Asks the kernel about the other end of a connection on this machine (Linux's sock_diag).
#pragma once

#include "base/names/address.h"

#include <sys/types.h>

typedef struct {
    uid_t user;
    uint32_t inode; // of its socket, which leads to its process
} peer;

// Opens the socket for these queries, which cover this network namespace. Call it before
// entering the sandbox.
MUST_USE status peer_open_socket_query(int *socket_query);
// Who holds the socket at `remote` that is connected to `local`. STATUS_NOT_FOUND if nobody here does.
MUST_USE status peer_identify(int socket_query, const endpoint *local, const endpoint *remote, peer *out);
// The backlog of whatever listens at `address`. STATUS_NOT_FOUND if nothing here does.
MUST_USE status peer_listener_backlog(int socket_query, const endpoint *address, uint32_t *backlog);
