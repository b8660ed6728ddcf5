#include "proxy/net/loop.h"

#include "base/os/file.h"
#include "proxy/net/memory.h"

#include <errno.h>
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
    return self->now;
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

static void wake_overdue(loop *self) {
    if (self->now >= self->horizon) {
        self->horizon = self->now + HORIZON_STEP;
        LIST_EACH (link, &self->far)
            if (timed_task(link)->deadline < self->horizon)
                insert_near(self, timed_task(link));
    }
    for (task *due = NULL; (due = timed_task(list_first(&self->near))) && task_is_overdue(due);) {
        list_remove(&due->timed);
        task_wake(due);
    }
}

// As epoll takes it.
static int time_to_wait(const loop *self) {
    const task *next = timed_task(list_first(&self->near));
    if (!list_is_empty(&self->ready))
        return 0;
    if (!next && list_is_empty(&self->far))
        return -1;
    milliseconds until = next ? next->deadline : self->horizon;
    return until > self->now ? (int)(until - self->now) : 0;
}

static void tidy(task *running) {
    task_clear_deadline(running);
    memory_give_back();
}

static void run_tasks(loop *self) {
    for (int runs = 0; runs < RUNS_PER_TURN && !list_is_empty(&self->ready); runs++) {
        task *next = CONTAINER_OF(list_first(&self->ready), task, ready);
        list_remove(&next->ready);
        if (!self->tidying.deadline)
            task_set_deadline(&self->tidying, TIDYING_DELAY);
        next->run(next);
    }
}

static status wait_for_sockets(loop *self) {
    struct epoll_event events[EVENTS_PER_POLL];
    int count = epoll_wait(self->sockets, events, EVENTS_PER_POLL, time_to_wait(self));
    if (count < 0 && errno != EINTR)
        return failure_errno("cannot wait for sockets");
    self->now = clock_steady();
    for (int i = 0; i < count; i++) {
        watch *socket = events[i].data.ptr;
        uint32_t seen = events[i].events;
        socket->ending |= (seen & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) != 0;
        socket->readable |= (seen & EPOLLIN) || socket->ending;
        socket->writable |= (seen & (EPOLLOUT | EPOLLHUP | EPOLLERR)) != 0;
        task_wake(socket->task);
    }
    return STATUS_OK;
}

static status ask_for_events(watch *self, int operation, uint32_t events) {
    struct epoll_event wanted = {.events = events, .data.ptr = self};
    if (epoll_ctl(self->task->loop->sockets, operation, self->descriptor, &wanted) < 0)
        return failure_errno("cannot watch a socket");
    return STATUS_OK;
}

status watch_start(watch *self, int descriptor, task *woken) {
    *self = (watch){.descriptor = descriptor, .task = woken};
    return ask_for_events(self, EPOLL_CTL_ADD, EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET);
}

status watch_level(watch *self, bool writes) {
    return ask_for_events(self, EPOLL_CTL_MOD, EPOLLIN | (writes ? EPOLLOUT : 0));
}

static bool set_low_water(const watch *self, int bytes) {
    return setsockopt(self->descriptor, SOL_SOCKET, SO_RCVLOWAT, &bytes, sizeof bytes) == 0;
}

static void check_gathering(task *running) {
    loop *self = running->loop;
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
    if (!list_is_empty(&self->gathering))
        task_set_deadline(running, GATHERING_CHECK);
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
        task_set_deadline(&owner->gathering_check, GATHERING_CHECK);
    list_append(&owner->gathering, &self->gathering);
    self->stirred = true;
}

void watch_stop(watch *self) {
    list_remove(&self->gathering);
    descriptor_close(&self->descriptor);
}

void watch_release(watch *self) {
    list_remove(&self->gathering);
    epoll_ctl(self->task->loop->sockets, EPOLL_CTL_DEL, self->descriptor, NULL);
}

status loop_init(loop *self) {
    *self = (loop){.sockets = epoll_create1(EPOLL_CLOEXEC), .now = clock_steady()};
    task_init(&self->gathering_check, self, check_gathering);
    task_init(&self->tidying, self, tidy);
    return self->sockets < 0 ? failure_errno("cannot start the event loop") : STATUS_OK;
}

status loop_run(loop *self) {
    for (;;) {
        TRY(wait_for_sockets(self));
        wake_overdue(self);
        run_tasks(self);
    }
}
