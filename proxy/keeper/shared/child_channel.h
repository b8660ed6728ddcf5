// The keeper's end of a channel to a worker or a signer, on libuv's loop.
#pragma once

#include "proxy/channel/channel.h"

#include <uv.h>

// Takes the socket, even if it fails.
MUST_USE status child_channel_open(uv_loop_t *loop, int socket, channel_handler handler, channel **out);
// Safe inside a handler. Takes NULL.
void child_channel_close(channel *opened);
