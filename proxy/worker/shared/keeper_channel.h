// The worker's end of its channel to the keeper, as a task of its loop.
#pragma once

#include "proxy/channel/channel.h"
#include "proxy/net/loop.h"

typedef struct {
    channel channel;
    task task;
    watch watch;
} keeper_channel;

// Takes CHANNEL_DESCRIPTOR. The handler's `on_end` must end the process.
MUST_USE status keeper_channel_open(keeper_channel *self, loop *owner, channel_handler handler);
