// The worker's event loop: libuv's, with tasks on top.
//
// An object owns a task, and does all its work when that task runs. Sockets, deadlines and other objects only
// wake it. So no object is ever on the stack when it is freed, unless it frees itself as its last act.
//
// Sockets are registered once, edge-triggered, in one epoll set that libuv polls. A poll handle for each
// would cost system calls at every change of interest.
#pragma once

#include "base/clock.h"
#include "base/list.h"

#include <uv.h>

typedef struct {
    uv_loop_t uv;
    int sockets; // the epoll set
    uv_poll_t sockets_ready;
    uv_prepare_t before_poll;
    uv_idle_t keep_awake;
    uv_timer_t alarm;
    milliseconds alarm_time; // 0 if it is not set
    list ready;
    list near, far; // tasks with deadlines: sorted if before `horizon`, and unsorted if after
    milliseconds horizon;
    list gathering; // watches: see watch_note_read
    uv_timer_t gathering_check;
    uv_timer_t tidying; // gives memory back, a while after any work
} loop;

typedef struct task {
    loop *loop;
    void (*run)(struct task *);
    list_link ready, timed, waiting;
    milliseconds deadline; // 0 for none
} task;

// A socket and its readiness. Code that gets EAGAIN must clear `readable` or `writable`.
typedef struct {
    int descriptor;
    bool readable, writable;
    bool ending;   // the peer has closed or failed, so reading must go on until it says so
    bool stirred;  // since the last check
    uint32_t bulk; // bytes that have come in large reads, one after another
    task *task;
    list_link gathering;
} watch;

MUST_USE status loop_init(loop *self);
void loop_run(loop *self);
// As of this turn of the loop. It never jumps.
milliseconds loop_now(const loop *self);

void task_init(task *self, loop *owner, void (*run)(task *));
// Takes NULL.
void task_wake(task *self);
// Puts the task in a list that task_wake_all will empty. It can be in one such list at a time.
void task_wait_in(task *self, list *waiters);
void task_wake_all(list *waiters);
// Wakes the task after `delay`, in place of any earlier deadline. Cheap enough to call for every read.
void task_set_deadline(task *self, milliseconds delay);
void task_clear_deadline(task *self);
bool task_is_overdue(const task *self);
// Call before freeing it.
void task_cancel(task *self);

// Takes the descriptor, which must be non-blocking, even if it fails. `self` must not move.
MUST_USE status watch_start(watch *self, int descriptor, task *woken);
// Call after each read. In a long, fast transfer the kernel is asked to gather more before it wakes the loop.
// That ends as soon as the flow pauses, so the last bytes wait at most 4 ms.
void watch_note_read(watch *self, size_t count);
// Closes the descriptor.
void watch_stop(watch *self);
