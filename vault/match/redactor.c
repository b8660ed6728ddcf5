#include "vault/match/redactor.h"

#include "vault/match/scan.h"

enum {
    STEP_MAX = 64 << 10,
    CHEAP_COPY_MAX = 2 << 10, // copying this much costs less than giving it out in two pieces
    LENGTH_GRAIN = 32,        // so that the longest hold does not tell a value's exact length
};

static bool is_held(const needle_shape *shape, char byte) {
    return shape->may_hold[(uint8_t)byte] && byte != '\n';
}

static size_t tail_to_hold(const needle_shape *shape, slice text) {
    size_t reach = (shape->longest / LENGTH_GRAIN + 1) * LENGTH_GRAIN * SCAN_ESCAPE_MAX;
    size_t most = size_min(text.length, reach), count = 0;
    while (count < most && is_held(shape, text.data[text.length - 1 - count]))
        count++;
    return count;
}

// How much of `text` to join to the held bytes: enough to end their run, so that the rest need not be copied.
static size_t head_to_join(const needle_shape *shape, slice text) {
    for (size_t i = 0; text.length > CHEAP_COPY_MAX && i < CHEAP_COPY_MAX; i++)
        if (!is_held(shape, text.data[i]))
            return i + 1;
    return text.length;
}

static status hold(redactor *self, slice original, slice redacted) {
    if (original.length == 0)
        return STATUS_OK;
    buffer_put(&self->original, original);
    buffer_put(&self->redacted, redacted);
    TRY(buffer_status(&self->original));
    return buffer_status(&self->redacted);
}

static status redact_alone(redactor *self, slice text, slice *out) {
    slice redacted;
    TRY(scan_redact(self->needles, text, &self->scratch, &redacted));
    self->has_matched |= redacted.data != text.data;
    if (self->observer && redacted.data != text.data)
        TRY(scan_text(self->needles, text, self->observer, self->context));
    size_t safe = text.length - tail_to_hold(needle_set_shape(self->needles), text);
    TRY(hold(self, slice_after(text, safe), slice_after(redacted, safe)));
    *out = slice_head(redacted, safe);
    return STATUS_OK;
}

static void paint_held(void *context, const scan_match *match) {
    redactor *self = context;
    self->has_matched = true;
    if (self->observer)
        self->observer(self->context, match);
    scan_paint(match, self->redacted.data + self->redacted.start, buffer_length(&self->redacted));
}

static status redact_joined(redactor *self, slice text, slice *out) {
    TRY(hold(self, text, text));
    slice joined = buffer_view(&self->original);
    TRY(scan_text(self->needles, joined, paint_held, self));
    size_t safe = joined.length - tail_to_hold(needle_set_shape(self->needles), joined);
    *out = slice_head(buffer_view(&self->redacted), safe);
    buffer_consume(&self->original, safe);
    buffer_consume(&self->redacted, safe);
    return STATUS_OK;
}

status redactor_next(redactor *self, slice *in, slice *out) {
    *out = SLICE("");
    if (in->length == 0)
        return STATUS_OK;
    if (redactor_held(self) == 0)
        return redact_alone(self, slice_take(in, STEP_MAX), out);
    size_t count = head_to_join(needle_set_shape(self->needles), slice_head(*in, STEP_MAX));
    return redact_joined(self, slice_take(in, count), out);
}

slice redactor_finish(redactor *self) {
    slice tail = buffer_view(&self->redacted);
    buffer_consume(&self->original, tail.length);
    buffer_consume(&self->redacted, tail.length);
    return tail;
}

size_t redactor_held(const redactor *self) {
    return buffer_length(&self->original);
}

void redactor_shrink(redactor *self) {
    buffer_shrink(&self->original);
    buffer_shrink(&self->redacted);
    buffer_free(&self->scratch);
}

void redactor_free(redactor *self) {
    buffer_free(&self->original);
    buffer_free(&self->redacted);
    buffer_free(&self->scratch);
}
