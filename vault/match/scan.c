#include "vault/match/scan.h"

#include "vault/match/escapes.h"
#include "vault/match/spellings.h"

typedef struct {
    const needle_set *needles;
    const needle_shape *shape;
    slice text;
    scan_visitor *visit;
    void *context;

    // The run of text that is being read through its escapes.
    slice run;
    buffer decoded;
    buffer offsets; // for each decoded byte and the end, a size_t: where in the run its escape starts
} scanner;

static void visit_plain(void *context, const needle *found, size_t offset) {
    scanner *self = context;
    self->visit(self->context, &(scan_match){found, offset, offset + found->text.length});
}

void scan_plain(const needle_set *needles, slice text, scan_visitor *visit, void *context) {
    needle_set_search(needles, text, visit_plain, &(scanner){.visit = visit, .context = context});
}

// Maps decoded offsets back to the text. Matches are rare, so the map is built only when there is one.
static const size_t *map_offsets(scanner *self) {
    if (buffer_length(&self->offsets) == 0) {
        for (size_t at = 0; at < self->run.length;) {
            escape next = escape_read(slice_after(self->run, at), ESCAPES_BOTH);
            for (size_t i = 0; i < next.length; i++)
                buffer_put(&self->offsets, slice_bytes(&at, sizeof at));
            at += next.width;
        }
        buffer_put(&self->offsets, slice_bytes(&self->run.length, sizeof self->run.length));
    }
    return self->offsets.failed ? NULL : (const void *)buffer_view(&self->offsets).data;
}

// The core says roughly where the needle would be. Each start is then tried in the text as it came, the
// earliest last, so that a replacement covers the whole of an escape.
static void visit_core(void *context, const needle *found, size_t offset) {
    scanner *self = context;
    size_t first = 0, last = self->run.length;
    if (found->core.length) {
        const size_t *offsets = map_offsets(self);
        if (!offsets)
            return;
        size_t lead = (size_t)(found->core.data - found->text.data);
        first = offsets[offset] - size_min(offsets[offset], lead * SCAN_ESCAPE_MAX);
        last = offsets[offset];
    }
    size_t base = (size_t)(self->run.data - self->text.data);
    for (size_t start = last + 1; start-- > first;) {
        size_t width = escapes_match(slice_after(self->run, start), found->text);
        if (width > found->text.length) // or else it has no escape, and has been visited
            self->visit(self->context, &(scan_match){found, base + start, base + start + width});
    }
}

static status search_run(scanner *self) {
    buffer_clear(&self->decoded);
    buffer_clear(&self->offsets);
    escapes_decode(self->run, ESCAPES_BOTH, &self->decoded);
    TRY(buffer_status(&self->decoded));
    needle_set_search_cores(self->needles, buffer_view(&self->decoded), visit_core, self);
    return buffer_status(&self->offsets);
}

static slice run_around(const scanner *self, size_t at) {
    const bool *may_hold = self->shape->may_hold;
    size_t start = at, end = at;
    while (start > 0 && may_hold[(uint8_t)self->text.data[start - 1]])
        start--;
    while (end < self->text.length && may_hold[(uint8_t)self->text.data[end]])
        end++;
    return slice_after(slice_head(self->text, end), start);
}

// The offset of the next escape that starts with `mark` and stands for a character that a needle may have.
static size_t find_escape(const scanner *self, size_t at, char mark) {
    for (;;) {
        size_t distance = slice_find_byte(slice_after(self->text, at), mark);
        if (distance == SLICE_NOWHERE)
            return SLICE_NOWHERE;
        at += distance;
        escape found = escape_read(slice_after(self->text, at), ESCAPES_BOTH);
        if (found.width > 1 && self->shape->may_hold[(uint8_t)found.bytes[0]])
            return at;
        at += found.width;
    }
}

static status search_escapes(scanner *self) {
    size_t percent = find_escape(self, 0, '%'), backslash = find_escape(self, 0, '\\');
    for (size_t at; (at = size_min(percent, backslash)) != SLICE_NOWHERE;) {
        self->run = run_around(self, at);
        if (self->run.length > self->shape->shortest)
            TRY(search_run(self));
        size_t end = (size_t)(self->run.data - self->text.data) + self->run.length;
        percent = percent < end ? find_escape(self, end, '%') : percent;
        backslash = backslash < end ? find_escape(self, end, '\\') : backslash;
    }
    return STATUS_OK;
}

// Source code in JSON is full of short escapes, which this passes over.
static status search_numeric_escapes(scanner *self) {
    for (size_t at = 0;
         (at = escapes_find_numeric(self->text, at, self->shape->may_hold)) < self->text.length;) {
        self->run = run_around(self, at);
        if (self->run.length > self->shape->shortest)
            TRY(search_run(self));
        at = (size_t)(self->run.data - self->text.data) + self->run.length;
    }
    return STATUS_OK;
}

status scan_text(const needle_set *needles, slice text, scan_visitor *visit, void *context) {
    const needle_shape *shape = needle_set_shape(needles);
    if (shape->longest == 0 || text.length < shape->shortest)
        return STATUS_OK;
    scanner self = {.needles = needles, .shape = shape, .text = text, .visit = visit, .context = context};
    scan_plain(needles, text, visit, context);
    status result = shape->has_short_escapes ? search_escapes(&self) : search_numeric_escapes(&self);
    buffer_free(&self.decoded);
    buffer_free(&self.offsets);
    return result;
}

// The last character of an escape is not a base64 digit, and must be left alone.
static bool ends_in_escape(slice text) {
    for (size_t width = 2; width <= size_min(text.length, SCAN_ESCAPE_MAX); width++)
        if (escape_read(slice_after(text, text.length - width), ESCAPES_BOTH).width == width)
            return true;
    return false;
}

void scan_paint(const scan_match *match, char *copy, size_t length) {
    const needle *found = match->needle;
    slice replacement = slice_head(found->replacement, match->end - match->start);
    bytes_copy(copy + match->start, length - match->start, replacement);
    for (size_t at = match->start + replacement.length; at < match->end; at++)
        copy[at] = SPELLING_PADDING;
    if (match->start > 0 && !ends_in_escape(slice_bytes(copy, match->start)))
        spellings_mend_edge(found, found->before, &copy[match->start - 1]);
    if (match->end < length)
        spellings_mend_edge(found, found->after, &copy[match->end]);
}

typedef struct {
    slice text;
    buffer *storage;
    char *copy; // made at the first match
} redaction;

static void paint_copy(void *context, const scan_match *match) {
    redaction *self = context;
    if (!self->copy) {
        self->copy = buffer_reserve(self->storage, self->text.length);
        if (!self->copy)
            return;
        bytes_copy(self->copy, self->text.length, self->text);
        buffer_commit(self->storage, self->text.length);
    }
    scan_paint(match, self->copy, self->text.length);
}

status scan_redact(const needle_set *needles, slice text, buffer *storage, slice *out) {
    redaction self = {.text = text, .storage = storage};
    buffer_clear(storage);
    TRY(scan_text(needles, text, paint_copy, &self));
    TRY(buffer_status(storage));
    *out = self.copy ? buffer_view(storage) : text;
    return STATUS_OK;
}
