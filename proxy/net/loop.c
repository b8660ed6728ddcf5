#include "proxy/net/loop.h"

#include "base/os/file.h"
#include "proxy/net/memory.h"

#include <sys/epoll.h>
#include <sys/socket.h>

enum {
    EVENTS_PER_POLL = 128,
    RUNS_PER_TURN = 1024, // then the sockets are polled again, so that busy tasks cannot starve the rest
    HORIZON_STEP = 1000,
    LARGE_READ = 8 << 10,
    GATHER_AFTER = 1 << 20,
    GATHERED = 256 << 10,
    GATHERING_CHECK = 2,
    TIDYING_DELAY = 1000,
};

milliseconds loop_now(const loop *self) {
    return (milliseconds)uv_now(&self->uv);
}

void task_init(task *self, loop *owner, void (*run)(task *)) {
    *self = (task){.loop = owner, .run = run};
}

void task_wake(task *self) {
    if (self && !list_is_linked(&self->ready))
        list_append(&self->loop->ready, &self->ready);
}

void task_wait_in(task *self, list *waiters) {
    list_append(waiters, &self->waiting);
}

void task_wake_all(list *waiters) {
    LIST_EACH (link, waiters) {
        list_remove(link);
        task_wake(CONTAINER_OF(link, task, waiting));
    }
}

static task *timed_task(list_link *link) {
    return link ? CONTAINER_OF(link, task, timed) : NULL;
}

static void insert_near(loop *self, task *timed) {
    list_remove(&timed->timed);
    list_link *before = list_last(&self->near);
    while (before && timed_task(before)->deadline > timed->deadline)
        before = list_previous(&self->near, before);
    list_insert_after(&self->near, before, &timed->timed);
}

void task_set_deadline(task *self, milliseconds delay) {
    self->deadline = loop_now(self->loop) + delay;
    if (self->deadline < self->loop->horizon)
        insert_near(self->loop, self);
    else
        list_append(&self->loop->far, &self->timed);
}

void task_clear_deadline(task *self) {
    self->deadline = 0;
    list_remove(&self->timed);
}

bool task_is_overdue(const task *self) {
    return self->deadline && loop_now(self->loop) >= self->deadline;
}

void task_cancel(task *self) {
    task_clear_deadline(self);
    list_remove(&self->ready);
    list_remove(&self->waiting);
}

static void on_alarm(uv_timer_t *handle) {
    loop *self = handle->data;
    self->alarm_time = 0;
    if (loop_now(self) >= self->horizon) {
        self->horizon = loop_now(self) + HORIZON_STEP;
        LIST_EACH (link, &self->far)
            if (timed_task(link)->deadline < self->horizon)
                insert_near(self, timed_task(link));
    }
    for (task *due = NULL; (due = timed_task(list_first(&self->near))) && task_is_overdue(due);) {
        list_remove(&due->timed);
        task_wake(due);
    }
}

static void set_alarm(loop *self) {
    const task *next = timed_task(list_first(&self->near));
    if (!next && list_is_empty(&self->far))
        return;
    milliseconds now = loop_now(self), time = next ? next->deadline : self->horizon;
    time = time > now ? time : now;
    if (self->alarm_time && self->alarm_time <= time)
        return;
    self->alarm_time = time;
    uv_timer_start(&self->alarm, on_alarm, (uint64_t)(time - now), 0);
}

static void stay_awake(uv_idle_t *handle) {
    (void)handle;
}

static void tidy(uv_timer_t *handle) {
    (void)handle;
    memory_give_back();
}

static void run_tasks(uv_prepare_t *handle) {
    loop *self = handle->data;
    if (!list_is_empty(&self->ready) && !uv_is_active((uv_handle_t *)&self->tidying))
        uv_timer_start(&self->tidying, tidy, TIDYING_DELAY, 0);
    for (int runs = 0; runs < RUNS_PER_TURN && !list_is_empty(&self->ready); runs++) {
        task *next = CONTAINER_OF(list_first(&self->ready), task, ready);
        list_remove(&next->ready);
        next->run(next);
    }
    if (list_is_empty(&self->ready))
        uv_idle_stop(&self->keep_awake);
    else
        uv_idle_start(&self->keep_awake, stay_awake);
    set_alarm(self);
}

static void on_sockets_ready(uv_poll_t *handle, int result, int kinds) {
    (void)result, (void)kinds;
    loop *self = handle->data;
    struct epoll_event events[EVENTS_PER_POLL];
    int count = epoll_wait(self->sockets, events, EVENTS_PER_POLL, 0);
    for (int i = 0; i < count; i++) {
        watch *socket = events[i].data.ptr;
        uint32_t seen = events[i].events;
        socket->ending |= (seen & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) != 0;
        socket->readable |= (seen & EPOLLIN) || socket->ending;
        socket->writable |= (seen & (EPOLLOUT | EPOLLHUP | EPOLLERR)) != 0;
        task_wake(socket->task);
    }
}

status watch_start(watch *self, int descriptor, task *woken) {
    *self = (watch){.descriptor = descriptor, .task = woken};
    struct epoll_event wanted = {.events = EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, .data.ptr = self};
    if (epoll_ctl(woken->loop->sockets, EPOLL_CTL_ADD, descriptor, &wanted) < 0)
        return failure_errno("cannot watch a socket");
    return STATUS_OK;
}

static bool set_low_water(const watch *self, int bytes) {
    return setsockopt(self->descriptor, SOL_SOCKET, SO_RCVLOWAT, &bytes, sizeof bytes) == 0;
}

static void check_gathering(uv_timer_t *handle) {
    loop *self = handle->data;
    LIST_EACH (link, &self->gathering) {
        watch *each = CONTAINER_OF(link, watch, gathering);
        if (!each->stirred && set_low_water(each, 1)) {
            list_remove(link);
            each->bulk = 0;
            each->readable = true;
            task_wake(each->task);
        }
        each->stirred = false;
    }
    if (list_is_empty(&self->gathering))
        uv_timer_stop(handle);
}

void watch_note_read(watch *self, size_t count) {
    if (list_is_linked(&self->gathering)) {
        self->stirred |= count >= LARGE_READ;
        return;
    }
    self->bulk = count < LARGE_READ ? 0 : (uint32_t)size_min(self->bulk + count, GATHER_AFTER);
    if (self->bulk < GATHER_AFTER || !set_low_water(self, GATHERED))
        return;
    loop *owner = self->task->loop;
    if (list_is_empty(&owner->gathering))
        uv_timer_start(&owner->gathering_check, check_gathering, GATHERING_CHECK, GATHERING_CHECK);
    list_append(&owner->gathering, &self->gathering);
    self->stirred = true;
}

void watch_stop(watch *self) {
    list_remove(&self->gathering);
    descriptor_close(&self->descriptor);
}

status loop_init(loop *self) {
    *self = (loop){.sockets = epoll_create1(EPOLL_CLOEXEC)};
    self->sockets_ready.data = self->before_poll.data = self->alarm.data = self->gathering_check.data = self;
    if (self->sockets < 0 || uv_loop_init(&self->uv) || uv_timer_init(&self->uv, &self->alarm) ||
        uv_timer_init(&self->uv, &self->gathering_check) || uv_timer_init(&self->uv, &self->tidying) ||
        uv_idle_init(&self->uv, &self->keep_awake) || uv_prepare_init(&self->uv, &self->before_poll) ||
        uv_prepare_start(&self->before_poll, run_tasks) ||
        uv_poll_init(&self->uv, &self->sockets_ready, self->sockets) ||
        uv_poll_start(&self->sockets_ready, UV_READABLE, on_sockets_ready))
        return failure_errno("cannot start the event loop");
    return STATUS_OK;
}

void loop_run(loop *self) {
    uv_run(&self->uv, UV_RUN_DEFAULT);
}
