// What an exchange holds that is not bounded by a window: a body or a message that must be whole, and the
// windows of its decoders.
#include "proxy/worker/request/exchange_state.h"

#include "proxy/filter/redact/coding.h"

// A decoder cannot give its window back, and a stream may last for hours. So the number is limited where the
// coding is asked for, and a response that has begun need not wait.
enum { WINDOWS_MAX = 2 };

static size_t decoder_windows(const exchange *self) {
    return body_filter_window(self->intake) + body_filter_window(self->filter);
}

// A body that has been sent is only a spare copy, kept while memory is not short.
static size_t request_bytes(const exchange *self) {
    size_t body = buffer_length(&self->held_body);
    return (self->held_sent < body ? body : 0) + buffer_length(&self->message) +
           (self->signing ? signing_held(self->signing) : 0);
}

status exchange_limit_hold(uint64_t size, refusal *why) {
    if (size <= MEMORY_HOLD_MAX)
        return STATUS_OK;
    return refusal_set(why, REASON_BODY_TOO_LARGE,
                       "its body must be read whole to take a secret or a signature, and is over %d MiB",
                       MEMORY_HOLD_MAX >> 20);
}

status exchange_narrow_codings(exchange *self) {
    http_field *offer = http_head_find(&self->request, "accept-encoding");
    if (!offer || !(self->codings & (1U << CODING_BROTLI | 1U << CODING_ZSTD)) || self->has_window)
        return STATUS_OK;
    if (!memory_is_short() && self->access.worker->window_count < WINDOWS_MAX) {
        self->access.worker->window_count++;
        self->has_window = true;
        memory_reserve(&self->window_reserved, MEMORY_HOLD_MAX);
        return STATUS_OK;
    }
    bool takes_gzip = self->codings & 1U << CODING_GZIP;
    return http_head_replace(&self->request, offer, takes_gzip ? SLICE("gzip") : SLICE("identity"));
}

void exchange_give_up_window(exchange *self) {
    self->access.worker->window_count -= self->has_window;
    self->has_window = false;
    memory_reserve(&self->window_reserved, 0);
}

// Only what has something to take joins the queue. `from` is NULL if a filter has more to give by itself.
static status await_turn(exchange *self, stream *from) {
    memory_charge(&self->windows_charged, decoder_windows(self));
    if (!memory_is_spent() ||
        (from && from->methods->peek(from, &(stream_event){0}, &(refusal){0}) == STATUS_WAITING))
        return STATUS_OK;
    return memory_queue_admit(&self->access.worker->large_holds, &self->holder) ? STATUS_OK : STATUS_WAITING;
}

// A few bytes can make a decoder fill its whole window, so no step of one is small.
status exchange_await_request_memory(exchange *self) {
    bool is_large = request_bytes(self) > HOLD_SMALL || body_filter_window(self->intake);
    return is_large ? await_turn(self, self->intake_has_more ? NULL : self->client) : STATUS_OK;
}

status exchange_await_response_memory(exchange *self) {
    bool is_large = body_filter_window(self->filter) && !self->has_window; // the origin chose it unasked
    return is_large ? await_turn(self, self->filter_has_more ? NULL : self->origin) : STATUS_OK;
}

status exchange_check_memory(const exchange *self, refusal *why) {
    if (self->holder.must_make_way)
        return refusal_set(
            why, REASON_OVERLOADED,
            "it held %zu KiB for %d s and was not done, while other requests waited for memory",
            self->holder.size >> 10, HOLD_PATIENCE / 1000);
    if (list_is_linked(&self->holder.waiting) && task_is_overdue(&self->task))
        return refusal_set(
            why, REASON_OVERLOADED,
            "it waited for memory for the whole of `timeout idle`: send fewer large bodies at once");
    return STATUS_OK;
}

void exchange_note_memory(exchange *self) {
    if (memory_is_short()) {
        body_filter_shrink(self->intake);
        body_filter_shrink(self->filter);
    }
    size_t windows = decoder_windows(self);
    memory_charge(&self->windows_charged, windows);
    if (self->has_window)
        memory_reserve(&self->window_reserved,
                       MEMORY_HOLD_MAX - size_min(body_filter_window(self->filter), MEMORY_HOLD_MAX));
    // A client could keep its turn for ever by sending a byte now and then, so only the origin's pace counts.
    bool is_gathering = self->phase == EXCHANGE_HOLDING || buffer_length(&self->message) ||
                        (body_filter_window(self->intake) && !self->request_ended);
    size_t held = request_bytes(self) + (self->has_window ? body_filter_window(self->intake) : windows);
    memory_queue_note(&self->access.worker->large_holds, &self->holder, held,
                      self->has_moved && !is_gathering);
    self->has_moved = false;
}

void exchange_end_memory(exchange *self) {
    exchange_give_up_window(self);
    memory_charge(&self->windows_charged, 0);
    memory_queue_leave(&self->access.worker->large_holds, &self->holder);
}
