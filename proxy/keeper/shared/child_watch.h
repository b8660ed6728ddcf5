// Tells the keeper's parts, from its loop, when a child of theirs has ended.
#pragma once

#include "base/list.h"
#include "base/status.h"

#include <uv.h>

typedef struct {
    uv_signal_t signal; // closed with the loop's other handles
    list watches;
} child_watcher;

// {0} watches nothing. It lies within whatever its child belongs to.
typedef struct child_watch {
    list_link link;
    pid_t child;
    void (*on_end)(struct child_watch *self, int wait_status);
} child_watch;

// Call it before any child is started.
MUST_USE status child_watcher_start(child_watcher *self, uv_loop_t *loop);
// `on_end` may be NULL, and may start another watch.
void child_watch_start(child_watch *self, child_watcher *watcher, pid_t child,
                       void (*on_end)(child_watch *self, int wait_status));
bool child_watch_is_running(const child_watch *self);
// Each of these does nothing unless it is running.
void child_watch_kill(const child_watch *self);
// Kills it, and waits for it. `on_end` is not called.
void child_watch_cancel(child_watch *self);
