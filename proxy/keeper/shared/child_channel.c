#include "proxy/keeper/shared/child_channel.h"

#include <stdlib.h>
#include <unistd.h>

typedef struct {
    channel channel;
    uv_poll_t poll;
} child_channel;

static int events_for(bool waits_for_room) {
    return UV_READABLE | (waits_for_room ? UV_WRITABLE : 0);
}

static void on_ready(uv_poll_t *handle, int result, int events) {
    (void)events;
    channel *opened = &CONTAINER_OF(handle, child_channel, poll)->channel;
    if (result < 0) // libuv has stopped polling
        uv_poll_start(handle, events_for(opened->waits_for_room), on_ready);
    channel_run(opened);
    if (opened->ended && !uv_is_closing((uv_handle_t *)handle))
        uv_poll_stop(handle);
}

static status wait_for_room(channel *opened, bool waits) {
    int error =
        uv_poll_start(&CONTAINER_OF(opened, child_channel, channel)->poll, events_for(waits), on_ready);
    return error ? failure(STATUS_SYSTEM, "cannot watch a channel: %s", status_error_text(-error))
                 : STATUS_OK;
}

status child_channel_open(uv_loop_t *loop, int socket, channel_handler handler, channel **out) {
    child_channel *self = calloc(1, sizeof *self);
    if (!self || uv_poll_init(loop, &self->poll, socket)) {
        free(self);
        close(socket);
        return failure(STATUS_SYSTEM, "cannot open the channel between the keeper and the worker");
    }
    self->channel = (channel){.socket = socket, .handler = handler, .wait_for_room = wait_for_room};
    *out = &self->channel;
    return wait_for_room(*out, false);
}

static void on_closed(uv_handle_t *handle) {
    free(CONTAINER_OF(handle, child_channel, poll));
}

void child_channel_close(channel *opened) {
    if (!opened)
        return;
    uv_close((uv_handle_t *)&CONTAINER_OF(opened, child_channel, channel)->poll, on_closed);
    channel_end(opened);
}
