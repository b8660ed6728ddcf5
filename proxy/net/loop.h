// The worker's event loop: one epoll set, and tasks.
//
// An object owns a task, and does all its work when that task runs. Sockets, deadlines and other objects only
// wake it. So no object is ever on the stack when it is freed, unless it frees itself as its last act.
//
// Sockets are registered once, edge-triggered, so that a change of interest costs no system call.
#pragma once

#include "base/clock.h"
#include "base/list.h"

typedef struct loop loop;

typedef struct task {
    loop *loop;
    void (*run)(struct task *);
    list_link ready, timed, waiting;
    milliseconds deadline; // 0 for none
} task;

struct loop {
    int sockets; // the epoll set
    milliseconds now;
    list ready;
    list near, far; // tasks with deadlines: sorted if before `horizon`, and unsorted if after
    milliseconds horizon;
    list gathering; // watches: see watch_note_read
    task gathering_check;
    task tidying; // gives memory back, a while after any work
};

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
// Returns only if it fails.
MUST_USE status loop_run(loop *self);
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
// From now on the task is woken for as long as there is input, or room if `writes`. That is for code which
// does not read or write until it gets EAGAIN.
MUST_USE status watch_level(watch *self, bool writes);
// Call after each read. In a long, fast transfer the kernel is asked to gather more before it wakes the loop.
// That ends as soon as the flow pauses, so the last bytes wait at most 4 ms.
void watch_note_read(watch *self, size_t count);
// Closes the descriptor.
void watch_stop(watch *self);
// The same, but leaves it open.
void watch_release(watch *self);
