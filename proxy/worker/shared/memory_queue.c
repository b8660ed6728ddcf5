#include "proxy/worker/shared/memory_queue.h"

#include "proxy/net/memory.h"

enum { REVIEW_INTERVAL = 100 };

static void give_turn(memory_queue *self, memory_holder *holder) {
    self->turn = holder;
    self->size_before_turn = holder->size;
    self->moved_at = loop_now(self->review.loop);
}

static memory_holder *end_wait(list_link *link) {
    memory_holder *holder = CONTAINER_OF(link, memory_holder, waiting);
    list_remove(link);
    task_wake(holder->owner);
    return holder;
}

// Turns go alternately to the oldest waiter and the newest. So an old waiter cannot starve, and a new one
// need not wait for a long line of stalled requests to time out one by one.
static void let_waiters_on(memory_queue *self) {
    if (list_is_empty(&self->waiting))
        return;
    if (!memory_is_spent()) {
        LIST_EACH (link, &self->waiting)
            end_wait(link);
    } else if (!self->turn) {
        give_turn(self, end_wait(self->newest_next ? list_last(&self->waiting) : list_first(&self->waiting)));
        self->newest_next = !self->newest_next;
    }
}

// Runs on a timer, since memory is also freed by streams that know nothing of this queue.
static void review(task *running) {
    memory_queue *self = CONTAINER_OF(running, memory_queue, review);
    task_clear_deadline(running);
    let_waiters_on(self);
    if (list_is_empty(&self->waiting))
        return;
    task_set_deadline(running, REVIEW_INTERVAL);
    if (loop_now(running->loop) - self->moved_at >= HOLD_PATIENCE) {
        self->turn->must_make_way = true;
        task_wake(self->turn->owner);
    }
}

void memory_queue_init(memory_queue *self, loop *owner) {
    *self = (memory_queue){0};
    task_init(&self->review, owner, review);
}

bool memory_queue_admit(memory_queue *self, memory_holder *holder) {
    if (list_is_linked(&holder->waiting))
        return false;
    if (!self->turn)
        give_turn(self, holder);
    if (self->turn == holder)
        return true;
    list_append(&self->waiting, &holder->waiting);
    holder->has_waited = true;
    if (!self->review.deadline)
        task_set_deadline(&self->review, REVIEW_INTERVAL);
    return false;
}

void memory_queue_note(memory_queue *self, memory_holder *holder, size_t size, bool moved) {
    holder->size = size;
    if (self->turn != holder)
        return;
    if (moved)
        self->moved_at = loop_now(self->review.loop);
    // The holder keeps its turn until it has freed what it took during the turn, or the budget
    // has room again.
    if (size > size_max(self->size_before_turn, HOLD_SMALL) && memory_is_spent())
        return;
    self->turn = NULL;
    let_waiters_on(self);
}

void memory_queue_leave(memory_queue *self, memory_holder *holder) {
    list_remove(&holder->waiting);
    memory_queue_note(self, holder, 0, false);
}
