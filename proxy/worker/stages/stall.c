#include "proxy/worker/stages/stall.h"

enum { PATIENCE = 3000 }; // milliseconds

static void report(task *running) {
    stall *self = CONTAINER_OF(running, stall, task);
    task_clear_deadline(running);
    CLEANUP(buffer_free) buffer fields = {0};
    pack_slice(&fields, host_view(&self->access->to.host));
    pack_number(&fields, 1, self->is_upload);
    pack_number(&fields, 4, self->held);
    if (channel_send(self->access->worker->keeper, MESSAGE_STALLED, &fields, -1))
        task_set_deadline(running, PATIENCE);
}

static void note_lasted(task *running) {
    stall *self = CONTAINER_OF(running, stall, task);
    task_clear_deadline(running);
    self->has_lasted = true;
    task_wake(self->access->task);
}

static void start_timer(stall *self, const access_state *during, void (*run)(task *), milliseconds delay) {
    if (self->access)
        task_cancel(&self->task);
    self->access = during;
    task_init(&self->task, &during->worker->loop, run);
    task_set_deadline(&self->task, delay);
}

bool stall_has_lasted(stall *self, const access_state *during, milliseconds least) {
    if (!self->access)
        start_timer(self, during, note_lasted, least);
    return self->has_lasted;
}

void stall_report_later(stall *self, const access_state *during, bool is_upload, size_t held) {
    if (!held || self->held)
        return;
    self->is_upload = is_upload;
    self->held = held;
    milliseconds half_idle = access_settings(during)->idle_timeout / 2;
    start_timer(self, during, report, half_idle < PATIENCE ? half_idle : PATIENCE);
}

void stall_end(stall *self) {
    if (!self->access)
        return;
    task_cancel(&self->task);
    *self = (stall){0};
}
