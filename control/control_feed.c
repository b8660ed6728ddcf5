#include "control/control_feed.h"

#include "base/list.h"
#include "control/control_client.h"
#include "control/registry.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum { READ_SIZE = 64 << 10, LOOK_NANOSECONDS = 200 * 1000 * 1000 };

typedef struct {
    list_link link;
    json_t *proxy;
    int socket;
    buffer read;
    bool announced, is_away;
} source;

struct control_feed {
    const home *home;
    feed_options options;
    int set, timer, attending;
    list sources;
};

static json_t *session_of(const json_t *proxy) {
    return json_object_get(proxy, "session");
}

static void source_free(source *self) {
    list_remove(&self->link);
    json_decref(self->proxy);
    descriptor_close(&self->socket);
    buffer_free(&self->read);
    free(self);
}

static status watch_descriptor(const control_feed *self, int descriptor) {
    if (epoll_ctl(self->set, EPOLL_CTL_ADD, descriptor, &(struct epoll_event){.events = EPOLLIN}) < 0)
        return failure_errno("cannot watch a proxy");
    return STATUS_OK;
}

static bool is_wanted(const control_feed *self, const json_t *proxy) {
    LIST_EACH (link, &self->sources)
        if (json_equal(session_of(CONTAINER_OF(link, source, link)->proxy), session_of(proxy)))
            return false;
    return !self->options.session || slice_is(json_view(session_of(proxy)), self->options.session);
}

static status follow(control_feed *self, json_t *proxy) {
    char route[64];
    text_format(route, sizeof route, "/v1/events?approver=%d&person=%d&traffic=%d", self->options.approver,
                !self->options.is_program, self->options.traffic);
    CLEANUP(descriptor_close) int socket = -1;
    if (control_send(proxy, "GET", route, NULL, &socket))
        return STATUS_OK; // it is stopping
    TRY(watch_descriptor(self, socket));
    source *made = calloc(1, sizeof *made);
    if (!made)
        return failure_memory();
    *made = (source){.proxy = json_incref(proxy), .socket = descriptor_take(&socket)};
    list_append(&self->sources, &made->link);
    return STATUS_OK;
}

static status look_for_proxies(control_feed *self) {
    OWNED(json_decref) json_t *running = NULL;
    TRY(registry_list(self->home, &running));
    size_t index = 0;
    json_t *proxy = NULL;
    json_array_foreach (running, index, proxy)
        if (is_wanted(self, proxy))
            TRY(follow(self, proxy));
    return STATUS_OK;
}

status control_feed_open(const home *where, feed_options options, control_feed **out) {
    OWNED(control_feed_close) control_feed *self = calloc(1, sizeof *self);
    if (!self)
        return failure_memory();
    *self = (control_feed){.home = where,
                           .options = options,
                           .attending = -1,
                           .set = epoll_create1(EPOLL_CLOEXEC),
                           .timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)};
    struct itimerspec often = {.it_interval.tv_nsec = LOOK_NANOSECONDS, .it_value.tv_nsec = LOOK_NANOSECONDS};
    if (self->set < 0 || self->timer < 0 || timerfd_settime(self->timer, 0, &often, NULL) < 0)
        return failure_errno("cannot watch for proxies");
    TRY(watch_descriptor(self, self->timer));
    TRY(options.approver && !options.session ? registry_attend(where, &self->attending) : STATUS_OK);
    TRY(look_for_proxies(self));
    *out = TAKE(self);
    return STATUS_OK;
}

int control_feed_descriptor(const control_feed *self) {
    return self->set;
}

// STATUS_NOT_FOUND once the proxy has closed. The lines of the response's head are passed over.
static status read_event(source *self, json_t **event) {
    for (;;) {
        slice rest = buffer_view(&self->read);
        if (slice_contains(rest, '\n')) {
            slice line = slice_cut(&rest, '\n');
            buffer_consume(&self->read, line.length + 1);
            if (slice_starts_with(line, SLICE("{")) && json_parse(line, event) == STATUS_OK)
                return STATUS_OK;
            continue;
        }
        char *room = buffer_reserve(&self->read, READ_SIZE);
        ssize_t got = room ? recv(self->socket, room, READ_SIZE, MSG_DONTWAIT) : 0;
        if (got <= 0)
            return got < 0 && (errno == EAGAIN || errno == EINTR) ? STATUS_WAITING : STATUS_NOT_FOUND;
        buffer_commit(&self->read, (size_t)got);
    }
}

static status next_of(source *self, json_t **event) {
    status result = self->announced ? read_event(self, event) : STATUS_OK;
    if (result == STATUS_WAITING)
        return result;
    if (!self->announced)
        *event = json_pack("{ss,sO}", "type", "started", "proxy", self->proxy);
    else if (result)
        *event = json_pack("{ss}", "type", "stopped");
    else if (slice_is(json_member_text(*event, "type"), "away"))
        self->is_away = json_is_true(json_object_get(*event, "away"));
    self->announced = true;
    json_object_set(*event, "session", session_of(self->proxy));
    if (result)
        source_free(self);
    return *event ? STATUS_OK : failure_memory();
}

status control_feed_next(control_feed *self, json_t **event) {
    uint64_t ticks = 0;
    if (read(self->timer, &ticks, sizeof ticks) > 0)
        TRY(look_for_proxies(self));
    // They take turns, so that a busy proxy does not shut out the others.
    const list_link *last = list_last(&self->sources);
    for (list_link *link = NULL; link != last;) {
        link = list_first(&self->sources);
        list_append(&self->sources, link);
        status result = next_of(CONTAINER_OF(link, source, link), event);
        if (result != STATUS_WAITING)
            return result;
    }
    return STATUS_WAITING;
}

void control_feed_note_owner(control_feed *self) {
    LIST_EACH (link, &self->sources) {
        source *each = CONTAINER_OF(link, source, link);
        OWNED(json_decref) json_t *reply = NULL;
        // A proxy that does not answer is not called again at each key.
        bool was_away = each->is_away;
        each->is_away = false;
        if (was_away && control_call(each->proxy, "POST", "/v1/present", NULL, &reply))
            continue;
    }
}

void control_feed_close(control_feed *self) {
    LIST_EACH (link, &self->sources)
        source_free(CONTAINER_OF(link, source, link));
    descriptor_close(&self->set);
    descriptor_close(&self->timer);
    descriptor_close(&self->attending);
    free(self);
}
