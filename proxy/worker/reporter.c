#include "proxy/worker/reporter.h"

enum {
    BATCH_TIME = 20,
    BATCH_SIZE = MESSAGE_MAX / 2, // the largest record fits in the other half
    BACKLOG_SOUND = 4 << 20,
};

void reporter_flush(reporter *self) {
    if (!self->batch.data && !self->batch.failed)
        return;
    self->lost = channel_send(self->keeper, MESSAGE_TRAFFIC, &self->batch, -1) != STATUS_OK;
    buffer_free(&self->batch);
}

// A record after a quiet spell leaves at once. Those that follow it closely wait for each other.
static void run(task *running) {
    reporter *self = CONTAINER_OF(running, reporter, task);
    if (self->batch.data)
        task_set_deadline(running, BATCH_TIME);
    else
        task_clear_deadline(running);
    reporter_flush(self);
}

void reporter_init(reporter *self, loop *owner, channel *keeper) {
    *self = (reporter){.keeper = keeper};
    task_init(&self->task, owner, run);
}

void reporter_add(reporter *self, const traffic *record) {
    if (!self->batch.data)
        buffer_reserve(&self->batch, BATCH_SIZE + 4096);
    traffic_pack(record, &self->batch);
    if (buffer_length(&self->batch) >= BATCH_SIZE || self->batch.failed)
        reporter_flush(self);
    else if (!self->task.deadline)
        task_wake(&self->task);
}

bool reporter_is_sound(const reporter *self) {
    return !self->log_failed && !self->lost && channel_backlog(self->keeper) < BACKLOG_SOUND;
}
