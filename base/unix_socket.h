// Unix stream sockets at paths of any length. A socket's address holds only 107 bytes, so the folder is named
// through a descriptor.
#pragma once

#include "base/status.h"

// The file is for its owner alone, and must not exist. The socket does not block.
MUST_USE status unix_socket_listen(const char *path, int *descriptor);
// Fails at once if the listener's queue is full. The socket then blocks.
MUST_USE status unix_socket_connect(const char *path, int *descriptor);
