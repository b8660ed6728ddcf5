#include "cli/ui/events.h"

#include "base/clock.h"
#include "control/control_feed.h"

#include <errno.h>
#include <poll.h>

enum { BATCH_SIZE = 32 << 10, PULSE = SECONDS(15) };

typedef struct {
    control_feed *feed;
    int browser; // libmicrohttpd's socket
    buffer unsent;
    milliseconds next_pulse;
} stream;

static void stream_free(void *context) {
    stream *self = context;
    control_feed_close(self->feed);
    buffer_free(&self->unsent);
    free(self);
}

static status gather(stream *self) {
    while (buffer_length(&self->unsent) < BATCH_SIZE) {
        OWNED(json_decref) json_t *event = NULL;
        status result = control_feed_next(self->feed, &event);
        if (result == STATUS_WAITING)
            break;
        TRY(result);
        TRY(json_write(event, &self->unsent));
        buffer_put_byte(&self->unsent, '\n');
    }
    if (!buffer_length(&self->unsent) && clock_steady() >= self->next_pulse) {
        self->next_pulse = clock_steady() + PULSE;
        buffer_put_text(&self->unsent, "{\"type\":\"idle\"}\n");
    }
    return buffer_status(&self->unsent);
}

// False once the page has closed or the server is stopping. A write would find that out too late: questions
// would meanwhile wait for nobody.
static bool wait_for_news(const stream *self) {
    struct pollfd watched[] = {{.fd = self->browser, .events = POLLRDHUP},
                               {.fd = control_feed_descriptor(self->feed), .events = POLLIN}};
    return (poll(watched, COUNT(watched), PULSE) >= 0 || errno == EINTR) && !watched[0].revents;
}

// It may block, since the connection has a thread to itself.
static ssize_t stream_read(void *context, uint64_t position, char *out, size_t room) {
    (void)position;
    stream *self = context;
    while (!buffer_length(&self->unsent))
        if (gather(self) || (!buffer_length(&self->unsent) && !wait_for_news(self)))
            return (ssize_t)MHD_CONTENT_READER_END_WITH_ERROR;
    slice part = slice_head(buffer_view(&self->unsent), room);
    bytes_copy(out, room, part);
    buffer_consume(&self->unsent, part.length);
    return (ssize_t)part.length;
}

enum MHD_Result ui_events_serve(const home *where, struct MHD_Connection *connection) {
    const union MHD_ConnectionInfo *about =
        web.MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD);
    OWNED(control_feed_close) control_feed *feed = NULL;
    status result = control_feed_open(where, (feed_options){.approver = true, .traffic = true}, &feed);
    if (result)
        return ui_reply_failure(connection, result);
    stream *self = about ? calloc(1, sizeof *self) : NULL;
    if (!self)
        return MHD_NO;
    *self = (stream){.feed = TAKE(feed), .browser = about->connect_fd};
    struct MHD_Response *response =
        web.MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BATCH_SIZE, stream_read, self, stream_free);
    if (!response)
        stream_free(self);
    return ui_reply(connection, MHD_HTTP_OK, UI_JSON_LINES, response);
}
