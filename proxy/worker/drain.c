#include "proxy/worker/drain.h"

#include "proxy/worker/access/access.h"

enum { QUIET_TIME = 500, LOOK_AGAIN = 50 };

// An inspected connection that is idle between requests does not count as busy.
static bool is_busy(worker *self) {
    LIST_EACH (link, &self->accesses)
        if (CONTAINER_OF(link, access_state, link)->record.kind != TRAFFIC_CONNECTION)
            return true;
    return self->last_arrival && loop_now(&self->loop) - self->last_arrival < QUIET_TIME;
}

static void look(task *running) {
    worker *self = CONTAINER_OF(running, worker, drain);
    if (is_busy(self) || channel_send(self->keeper, MESSAGE_DRAINED, NULL, -1))
        task_set_deadline(running, LOOK_AGAIN);
}

void drain_begin(worker *self) {
    if (self->draining)
        return;
    self->draining = true;
    task_init(&self->drain, &self->loop, look);
    task_wake(&self->drain);
}
