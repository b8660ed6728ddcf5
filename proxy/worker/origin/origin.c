#include "proxy/worker/origin/origin.h"

enum { IDLE_TIME = 30000, IDLE_PER_ENTRY = 512 };

static void set_available(origin *self, bool available) {
    if (available == list_is_linked(&self->available.link))
        return;
    if (available) {
        list_append(&self->entry->available, &self->available.link);
        self->entry->available_count++;
    } else {
        list_remove(&self->available.link);
        self->entry->available_count--;
    }
}

static void origin_free(origin *self) {
    set_available(self, false);
    task_cancel(&self->task);
    http1_stream_free(&self->http1);
    transport_free(self->transport);
    pool_entry_release(self->entry);
    free(self);
}

// A connection with unsolicited input cannot be used: those bytes would be taken for the next response.
bool origin_can_serve(origin *self) {
    if (self->http2)
        return http2_session_can_open(self->http2);
    return !task_is_overdue(&self->task) &&
           self->http1.stream.methods->peer(&self->http1.stream) == PEER_PRESENT &&
           !buffer_length(&self->transport->in);
}

// How long to keep an idle connection. A request must arrive before the origin's Keep-Alive timeout, so up to
// a second is left for it to travel.
static milliseconds idle_time(const http1_stream *last) {
    uint64_t allowed = last->keep_alive_seconds * 1000;
    return (milliseconds)size_min(allowed - size_min(allowed / 2, 1000), IDLE_TIME);
}

// False if the connection is of no more use.
static bool tend_http1(origin *self) {
    bool flushed = transport_flush(self->transport);
    if (self->http1.stream.user) {
        task_wake(self->http1.stream.user);
        return true;
    }
    if (self->busy) {
        task_set_deadline(&self->task, idle_time(&self->http1));
        if (!flushed || !http1_stream_recycle(&self->http1) || self->entry->available_count >= IDLE_PER_ENTRY)
            return false;
        self->busy = false;
        set_available(self, true);
    }
    return self->entry->pool && origin_can_serve(self);
}

static bool tend_http2(origin *self) {
    refusal unused; // each stream has told its own user
    status result = http2_session_run(self->http2, &unused);
    self->entry->requires_http1 |= http2_session_requires_http1(self->http2);
    if (result != STATUS_WAITING)
        return false;
    bool usable = self->entry->pool && http2_session_can_open(self->http2);
    set_available(self, usable);
    if (http2_session_is_in_use(self->http2))
        return true;
    if (!self->task.deadline)
        task_set_deadline(&self->task, IDLE_TIME);
    return usable && !task_is_overdue(&self->task);
}

static void run(task *running) {
    origin *self = CONTAINER_OF(running, origin, task);
    if (self->http2 ? tend_http2(self) : tend_http1(self))
        return;
    http2_session_free(TAKE(self->http2));
    transport_end_output(self->transport, !self->busy || self->http1.end_sent);
    transport_flush(self->transport);
    origin_free(self);
}

status origin_new(pool_entry *where, transport *wire, bool http2, const access_state *dialled_by,
                  origin **out) {
    origin *self = calloc(1, sizeof *self);
    if (!self) {
        transport_free(wire);
        return failure_memory();
    }
    *self = (origin){.entry = pool_entry_hold(where),
                     .transport = wire,
                     .address = dialled_by->address,
                     .source = dialled_by->source};
    task_init(&self->task, wire->watch.task->loop, run);
    self->available.task = &self->task;
    wire->watch.task = &self->task;
    http1_stream_init(&self->http1, wire, false);
    status result = http2 ? http2_session_new(wire, false, &self->http2) : STATUS_OK;
    if (result) {
        origin_free(self);
        return result;
    }
    set_available(self, true);
    task_set_deadline(&self->task, IDLE_TIME);
    *out = self;
    return STATUS_OK;
}

status origin_open_stream(origin *self, task *user, stream **out) {
    task_clear_deadline(&self->task);
    if (self->http2) {
        task_wake(&self->task);
        return http2_session_open(self->http2, user, out);
    }
    set_available(self, false);
    self->busy = true;
    *out = &self->http1.stream;
    (*out)->user = user;
    return STATUS_OK;
}
