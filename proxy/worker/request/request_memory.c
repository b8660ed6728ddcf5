#include "proxy/worker/request/request_memory.h"

static memory_queue *queue_of(const request_memory *self) {
    return &self->pipeline->context.access.worker->large_holds;
}

static stage_usage weigh(const request_memory *self) {
    stage_usage usage = pipeline_weigh(self->pipeline);
    usage.request_bytes += self->held_body ? buffer_length(&self->pipeline->context.body) : 0;
    usage.request_bytes += buffer_length(&self->pipeline->context.ahead);
    usage.is_gathering |= self->pipeline->context.wants_ahead || self->held_body == BODY_GATHERING;
    return usage;
}

// Whether the next step may take much memory. Any step of a decoder may: a few bytes can fill
// its whole window.
static bool may_take_much(const stage_usage *usage, direction way) {
    return way == TO_ORIGIN ? usage->request_bytes > HOLD_SMALL || usage->request_window
                            : usage->response_window && !usage->response_is_reserved;
}

status request_memory_await(request_memory *self, direction way, stream *from) {
    stage_usage usage = weigh(self);
    if (!may_take_much(&usage, way))
        return STATUS_OK;
    memory_charge(&self->windows_charged, usage.request_window + usage.response_window);
    // A request queues for memory only if the budget is spent and it has input ready to process.
    if (!memory_is_spent() ||
        (!self->pipeline->has_more[way] &&
         (way == TO_CLIENT || self->pipeline->context.wants_ahead ||
          !buffer_length(&self->pipeline->context.ahead)) &&
         from->methods->peek(from, &(stream_event){0}, &(refusal){0}) == STATUS_WAITING))
        return STATUS_OK;
    return memory_queue_admit(queue_of(self), &self->holder) ? STATUS_OK : STATUS_WAITING;
}

status request_memory_check(const request_memory *self, refusal *why) {
    if (self->holder.must_make_way)
        return refusal_set(
            why, REASON_OVERLOADED,
            "it held %zu KiB for %d s and was not done, while other requests waited for memory",
            self->holder.size >> 10, HOLD_PATIENCE / 1000);
    if (list_is_linked(&self->holder.waiting) && task_is_overdue(self->holder.owner))
        return refusal_set(
            why, REASON_OVERLOADED,
            "it waited for memory for the whole of `timeout idle`: send fewer large bodies at once");
    return STATUS_OK;
}

void request_memory_note(request_memory *self, bool has_request_ended) {
    pipeline_rest(self->pipeline);
    stage_usage usage = weigh(self);
    memory_charge(&self->windows_charged, usage.request_window + usage.response_window);
    // Gathering from the client does not count as progress, or a client could keep its turn for ever by
    // sending a byte now and then.
    bool is_gathering = usage.is_gathering || (usage.request_window && !has_request_ended);
    size_t held =
        usage.request_bytes + usage.request_window + (usage.response_is_reserved ? 0 : usage.response_window);
    memory_queue_note(queue_of(self), &self->holder, held, self->has_moved && !is_gathering);
    self->has_moved = false;
}

void request_memory_end(request_memory *self) {
    memory_charge(&self->windows_charged, 0);
    memory_queue_leave(queue_of(self), &self->holder);
}
