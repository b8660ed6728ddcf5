#include "proxy/keeper/shared/child_watch.h"

#include "base/os/child.h"

#include <sys/wait.h>

static child_watch *take_ended(child_watcher *self, int *wait_status) {
    LIST_EACH (link, &self->watches) {
        child_watch *each = CONTAINER_OF(link, child_watch, link);
        if (waitpid(each->child, wait_status, WNOHANG) == each->child) {
            list_remove(link);
            return each;
        }
    }
    return NULL;
}

// One signal may stand for several children.
static void on_signal(uv_signal_t *handle, int number) {
    (void)number;
    int wait_status = 0;
    for (child_watch *ended = NULL; (ended = take_ended(handle->data, &wait_status));)
        if (ended->on_end)
            ended->on_end(ended, wait_status);
}

status child_watcher_start(child_watcher *self, uv_loop_t *loop) {
    self->signal.data = self;
    if (uv_signal_init(loop, &self->signal) || uv_signal_start(&self->signal, on_signal, SIGCHLD))
        return failure(STATUS_SYSTEM, "cannot handle signals");
    return STATUS_OK;
}

void child_watch_start(child_watch *self, child_watcher *watcher, pid_t child,
                       void (*on_end)(child_watch *self, int wait_status)) {
    *self = (child_watch){.child = child, .on_end = on_end};
    list_append(&watcher->watches, &self->link);
}

bool child_watch_is_running(const child_watch *self) {
    return list_is_linked(&self->link);
}

void child_watch_kill(const child_watch *self) {
    if (child_watch_is_running(self))
        (void)kill(self->child, SIGKILL);
}

void child_watch_cancel(child_watch *self) {
    if (!child_watch_is_running(self))
        return;
    child_watch_kill(self);
    child_wait(self->child);
    list_remove(&self->link);
}
