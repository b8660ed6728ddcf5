// The namespace helper: a small process that joins the network namespace of `stile run` and makes sockets
// there, since only a process inside can. It holds no key, and the confined command cannot see it.
#pragma once

#include "base/names/address.h"

#include <sys/types.h>

// Call it before anything secret is in memory. The namespace helper ends when every copy of *line is closed.
MUST_USE status namespace_helper_start(int *line, pid_t *process);
// Has the helper join the network namespace of the process `inside`.
MUST_USE status namespace_helper_join(int line, pid_t inside);
// `type` is SOCK_STREAM or SOCK_DGRAM. With `shared`, the socket may overlap another that is shared.
MUST_USE status namespace_helper_listen(int line, const endpoint *where, int type, bool shared,
                                        int *descriptor);
// A socket through which the kernel tells about the sockets inside.
MUST_USE status namespace_helper_open_socket_query(int line, int *descriptor);
// From now on, relays each connection to `listener` to that port of loopback inside.
MUST_USE status namespace_helper_publish(int line, int listener, uint16_t port);
