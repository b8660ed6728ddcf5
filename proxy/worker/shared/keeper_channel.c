#include "proxy/worker/shared/keeper_channel.h"

#include <fcntl.h>

static void run(task *running) {
    channel_run(&CONTAINER_OF(running, keeper_channel, task)->channel);
}

static status wait_for_room(channel *opened, bool waits) {
    return watch_level(&CONTAINER_OF(opened, keeper_channel, channel)->watch, waits);
}

status keeper_channel_open(keeper_channel *self, loop *owner, channel_handler handler) {
    self->channel =
        (channel){.socket = CHANNEL_DESCRIPTOR, .handler = handler, .wait_for_room = wait_for_room};
    task_init(&self->task, owner, run);
    if (fcntl(CHANNEL_DESCRIPTOR, F_SETFL, O_NONBLOCK) < 0)
        return failure_errno("cannot open the channel to the keeper");
    TRY(watch_start(&self->watch, CHANNEL_DESCRIPTOR, &self->task));
    return wait_for_room(&self->channel, false);
}
