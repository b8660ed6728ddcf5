#include "proxy/exchange/screen.h"

enum {
    STEP_MAX = 16 << 10,
    WAITING_MAX = 4 << 20,
    // The client's pace does not limit this work, since what is decoded is not sent. Each byte received earns
    // some, at twice the best ratio of gzip, and only so much can be saved up.
    ALLOWANCE_PER_BYTE = 2048,
    ALLOWANCE_MAX = 64 << 20,
};

// The first `coded` bytes of the stream say nothing beyond its first `plain` decoded bytes.
typedef struct {
    uint64_t coded, plain;
} checkpoint;

struct screen {
    decoder *decoder;
    redactor coded, plain; // only asked what they hold, and whether they have matched
    buffer waiting;
    uint64_t received, decoded, cleared, released;
    checkpoint next; // the oldest that is not yet cleared
    size_t allowance;
};

status screen_new(const needle_set *needles, coding kind, screen **out) {
    decoder *reader;
    TRY(decoder_new(kind, &reader));
    *out = malloc(sizeof **out);
    if (!*out) {
        decoder_free(reader);
        return failure_memory();
    }
    **out = (screen){.decoder = reader,
                     .coded = {.needles = needles},
                     .plain = {.needles = needles},
                     .waiting = {.ceiling = WAITING_MAX},
                     .allowance = ALLOWANCE_MAX};
    return STATUS_OK;
}

static status watch(redactor *watcher, slice text) {
    for (slice unused; text.length;)
        TRY(redactor_next(watcher, &text, &unused));
    if (watcher->has_matched)
        return failure(STATUS_REFUSED, "a secret's value is in a compressed body that cannot be rewritten");
    return STATUS_OK;
}

static status watch_decoded(screen *self, slice coded) {
    self->allowance = size_min(self->allowance + coded.length * ALLOWANCE_PER_BYTE, ALLOWANCE_MAX);
    for (;;) {
        slice plain;
        TRY(decoder_next(self->decoder, &coded, &plain));
        if (plain.length == 0)
            return STATUS_OK;
        if (plain.length > self->allowance)
            return failure(STATUS_TOO_LARGE, "the compressed body expands too far to be checked for secrets");
        self->allowance -= plain.length;
        self->decoded += plain.length;
        TRY(watch(&self->plain, plain));
    }
}

static void advance_checkpoint(screen *self) {
    uint64_t plain_cleared = self->decoded - redactor_held(&self->plain);
    if (self->next.plain > plain_cleared)
        return;
    checkpoint now = {self->received - decoder_undecoded(self->decoder), self->decoded};
    self->cleared = now.plain <= plain_cleared ? now.coded : self->next.coded;
    self->next = now;
}

static slice release(screen *self, uint64_t up_to) {
    slice safe = slice_head(buffer_view(&self->waiting), up_to > self->released ? up_to - self->released : 0);
    buffer_consume(&self->waiting, safe.length);
    self->released += safe.length;
    return safe;
}

status screen_next(screen *self, slice *in, slice *out) {
    slice coded = slice_take(in, STEP_MAX);
    buffer_put(&self->waiting, coded);
    if (buffer_status(&self->waiting) != STATUS_OK)
        return failure(STATUS_TOO_LARGE,
                       "too much of the compressed body is waiting to be checked for secrets");
    self->received += coded.length;
    // A file name or a skipped frame is never decoded, but the client sees it.
    TRY(watch(&self->coded, coded));
    TRY(watch_decoded(self, coded));
    advance_checkpoint(self);
    uint64_t coded_cleared = self->received - redactor_held(&self->coded);
    *out = release(self, coded_cleared < self->cleared ? coded_cleared : self->cleared);
    return STATUS_OK;
}

status screen_finish(screen *self, slice *out) {
    TRY(decoder_finish(self->decoder));
    *out = release(self, self->received);
    return STATUS_OK;
}

void screen_free(screen *self) {
    if (!self)
        return;
    decoder_free(self->decoder);
    redactor_free(&self->coded);
    redactor_free(&self->plain);
    buffer_free(&self->waiting);
    free(self);
}
