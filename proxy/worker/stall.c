#include "proxy/worker/stall.h"

#define PATIENCE SECONDS(3)

static void report(task *running) {
    stall *self = CONTAINER_OF(running, stall, task);
    task_clear_deadline(running);
    CLEANUP(buffer_free) buffer fields = {0};
    pack_slice(&fields, host_view(&self->visit->to.host));
    pack_number(&fields, 1, self->is_upload);
    pack_number(&fields, 4, self->held);
    if (channel_send(self->visit->worker->keeper, MESSAGE_STALLED, &fields, -1))
        task_set_deadline(running, PATIENCE);
}

void stall_begin(stall *self, const visit *during, bool is_upload, size_t held) {
    if (!held || self->held)
        return;
    *self = (stall){.visit = during, .is_upload = is_upload, .held = held};
    task_init(&self->task, &during->worker->loop, report);
    milliseconds half_idle = visit_settings(during)->idle_timeout / 2;
    task_set_deadline(&self->task, half_idle < PATIENCE ? half_idle : PATIENCE);
}

void stall_end(stall *self) {
    if (self->held)
        task_cancel(&self->task);
    self->held = 0;
}
