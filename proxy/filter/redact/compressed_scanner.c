#include "proxy/filter/redact/compressed_scanner.h"

enum { STEP_MAX = 16 << 10, WAITING_USUAL = 128 << 10, WAITING_MAX = 4 << 20 };

// The first `coded` bytes of the compressed stream reveal nothing beyond its first `plain` decoded bytes.
typedef struct {
    uint64_t coded, plain;
} checkpoint;

struct compressed_scanner {
    decoder *decoder;
    stream_redactor coded, plain; // only asked what they hold, and whether they have matched
    buffer waiting;
    uint64_t received, decoded, cleared, released;
    uint64_t message_end;    // `coded` holds nothing back before it
    checkpoint next;         // the oldest that is not yet cleared
    bool last_bytes_decoded; // the last that were taken gave output
};

status compressed_scanner_new(stream_redactor watcher, coding kind, size_t ratio_max,
                              compressed_scanner **out) {
    decoder *reader;
    TRY(decoder_new(kind, ratio_max, &reader));
    *out = malloc(sizeof **out);
    if (!*out) {
        decoder_free(reader);
        return failure_memory();
    }
    **out = (compressed_scanner){.decoder = reader,
                                 .coded = stream_redactor_like(&watcher),
                                 .plain = watcher,
                                 .waiting = {.ceiling = WAITING_MAX}};
    return STATUS_OK;
}

static status check(const stream_redactor *watcher) {
    if (stream_redactor_has_matched(watcher))
        return failure(STATUS_REFUSED, "a secret's value is in a compressed body that cannot be rewritten");
    return STATUS_OK;
}

static status watch(stream_redactor *watcher, slice text) {
    slice unused;
    while (text.length)
        TRY(stream_redactor_next(watcher, &text, &unused));
    return check(watcher);
}

// `how` is stream_redactor_pause or stream_redactor_finish.
static status flush(stream_redactor *watcher, status (*how)(stream_redactor *, slice *)) {
    slice unused;
    TRY(how(watcher, &unused));
    return check(watcher);
}

static status watch_decoded(compressed_scanner *self, slice coded) {
    for (;;) {
        slice plain;
        TRY(decoder_next(self->decoder, &coded, &plain));
        if (plain.length == 0)
            return STATUS_OK;
        self->decoded += plain.length;
        TRY(watch(&self->plain, plain));
    }
}

static void advance_checkpoint(compressed_scanner *self) {
    uint64_t plain_cleared = self->decoded - stream_redactor_held(&self->plain);
    if (self->next.plain > plain_cleared)
        return;
    checkpoint now = {self->received - decoder_undecoded(self->decoder), self->decoded};
    self->cleared = now.plain <= plain_cleared ? now.coded : self->next.coded;
    self->next = now;
}

static slice release(compressed_scanner *self, uint64_t up_to) {
    slice safe = slice_head(buffer_view(&self->waiting), up_to > self->released ? up_to - self->released : 0);
    buffer_consume(&self->waiting, safe.length);
    self->released += safe.length;
    return safe;
}

static slice release_cleared(compressed_scanner *self) {
    advance_checkpoint(self);
    uint64_t coded_cleared = self->received - stream_redactor_held(&self->coded);
    coded_cleared = coded_cleared > self->message_end ? coded_cleared : self->message_end;
    return release(self, coded_cleared < self->cleared ? coded_cleared : self->cleared);
}

status compressed_scanner_next(compressed_scanner *self, slice *in, slice *out) {
    slice coded = slice_take(in, STEP_MAX);
    buffer_put(&self->waiting, coded);
    if (buffer_status(&self->waiting) != STATUS_OK)
        return failure(STATUS_TOO_LARGE,
                       "too much of the compressed body is waiting to be checked for secrets");
    self->received += coded.length;
    // A file name or a skipped frame is never decoded, but the client sees it.
    TRY(watch(&self->coded, coded));
    uint64_t before = self->decoded;
    TRY(watch_decoded(self, coded));
    self->last_bytes_decoded = self->decoded > before;
    *out = release_cleared(self);
    return STATUS_OK;
}

// Searches what is held as if the stream ended here. Then takes it in again, so that a match that has begun
// is still found when its end comes.
static status end_message(compressed_scanner *self) {
    slice held;
    TRY(stream_redactor_finish(&self->coded, &held));
    CLEANUP(buffer_free) buffer tail = {0};
    buffer_put(&tail, held);
    TRY(buffer_status(&tail));
    TRY(watch(&self->coded, buffer_view(&tail)));
    self->message_end = self->received;
    return STATUS_OK;
}

// A flushed block can end in a byte that looks like the start of a match. The peer cannot decode the message
// without it, so it is released if no decoded byte is being held.
status compressed_scanner_pause(compressed_scanner *self, slice *out) {
    TRY(flush(&self->plain, stream_redactor_pause));
    TRY(flush(&self->coded, stream_redactor_pause));
    if (self->last_bytes_decoded && !stream_redactor_held(&self->plain))
        TRY(end_message(self));
    *out = release_cleared(self);
    return STATUS_OK;
}

size_t compressed_scanner_held(const compressed_scanner *self) {
    return buffer_length(&self->waiting);
}

status compressed_scanner_finish(compressed_scanner *self, slice *out) {
    TRY(decoder_finish(self->decoder));
    TRY(flush(&self->coded, stream_redactor_finish));
    TRY(flush(&self->plain, stream_redactor_finish));
    *out = release(self, self->received);
    return STATUS_OK;
}

size_t compressed_scanner_window(const compressed_scanner *self) {
    size_t waiting = buffer_length(&self->waiting);
    return decoder_window(self->decoder) + (waiting > WAITING_USUAL ? waiting : 0);
}

void compressed_scanner_free(compressed_scanner *self) {
    if (!self)
        return;
    decoder_free(self->decoder);
    stream_redactor_free(&self->coded);
    stream_redactor_free(&self->plain);
    buffer_free(&self->waiting);
    free(self);
}
