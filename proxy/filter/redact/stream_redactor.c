#include "proxy/filter/redact/stream_redactor.h"

#include "base/ascii.h"
#include "proxy/filter/guard/decodings.h"

enum { BATCH = 48 << 10 }; // so that little is searched twice

static void on_value(void *context, const scan_match *match) {
    guard_scanner_note_value(context, match->needle->owner);
}

stream_redactor stream_redactor_for(const credentials *secrets, guard_scanner *watching) {
    return (stream_redactor){.values = {.needles = credentials_values(secrets),
                                        .observer = watching ? on_value : NULL,
                                        .context = watching},
                             .scanner = watching && watching->guard->is_on ? watching : NULL,
                             .archive_ratio = ARCHIVE_RATIO_MAX};
}

stream_redactor stream_redactor_like(const stream_redactor *other) {
    const redactor *values = &other->values;
    return (stream_redactor){
        .values = {.needles = values->needles, .observer = values->observer, .context = values->context},
        .scanner = other->scanner};
}

static size_t overlap_of(const stream_redactor *self) {
    return guard_overlap(self->values.needles);
}

// Base64 may go on after a line end and indentation. Gives where such a gap before `at` starts, or else `at`.
static size_t start_of_line_break(slice text, size_t at) {
    slice before = slice_head(text, at);
    while (before.length && ascii_is_blank(before.data[before.length - 1]))
        before.length--;
    before.length -= slice_ends_with(before, SLICE("\n"));
    before.length -= slice_ends_with(before, SLICE("\r"));
    bool follows_digits =
        before.length >= DECODINGS_RUN_MIN &&
        slice_all(slice_after(before, before.length - DECODINGS_RUN_MIN), decodings_is_in_word);
    return follows_digits ? before.length : at;
}

// How much of the window cannot be part of a match that is yet to be completed.
static size_t settled_length(const stream_redactor *self) {
    slice window = buffer_view(&self->window);
    size_t skipped = window.length - size_min(window.length, overlap_of(self));
    slice text = slice_after(window, skipped);
    for (size_t at = text.length; at > 0;) {
        size_t next =
            guard_may_match(self->scanner->guard, text.data[at - 1]) ? at - 1 : start_of_line_break(text, at);
        if (next == at)
            return skipped + at;
        at = next;
    }
    return 0;
}

// Undoes the edits to the window from `kept` on, and saves them in `owed` to be applied later. A 0 in `owed`
// marks a byte that was not edited.
static status take_back_edits(stream_redactor *self, size_t kept, slice unedited) {
    char *text = buffer_edit(&self->window) + kept;
    buffer_clear(&self->owed);
    if (slice_equal(unedited, (slice){text, unedited.length}))
        return STATUS_OK;
    for (size_t i = 0; i < unedited.length; i++) {
        buffer_put_byte(&self->owed, (char)(text[i] == unedited.data[i] ? 0 : text[i]));
        text[i] = unedited.data[i];
    }
    return buffer_status(&self->owed);
}

// Searches the window up to `searched`, and points `out` at a part of it as edited. A pattern may fit the
// start of a key, and would not fit the whole once that was blanked. So from `kept` on, the window stays
// as it came.
static status sweep_window(stream_redactor *self, size_t searched, size_t kept, slice *out) {
    char *text = buffer_edit(&self->window);
    slice owed = buffer_view(&self->owed);
    size_t before = self->scanner->edits;
    CLEANUP(buffer_free) buffer unedited = {0};
    buffer_put(&unedited, (slice){text, owed.length});
    buffer_put(&unedited, (slice){text + kept, searched - kept});
    TRY(buffer_status(&unedited));
    TRY(guard_scanner_sweep_body(self->scanner, text, searched));
    if (self->scanner->edits == before && !owed.length)
        return STATUS_OK;
    self->was_edited = true;
    slice was = buffer_view(&unedited);
    for (size_t i = 0; i < owed.length; i++)
        if (owed.data[i] && text[i] == was.data[i])
            text[i] = owed.data[i];
    buffer_put(&self->edited, *out);
    TRY(buffer_status(&self->edited));
    *out = buffer_view(&self->edited);
    return take_back_edits(self, kept, slice_after(was, owed.length));
}

// Gives the first `settled` bytes of the window, and all that lie too far back to be part of a match. The
// overlap is kept even if it has left, so that a match is still found when its end comes.
static status release(stream_redactor *self, size_t settled, bool is_last, slice *out) {
    slice text = buffer_view(&self->window);
    size_t searched = size_max(size_max(decodings_start_of_word(text, text.length), settled),
                               size_max(self->given, buffer_length(&self->owed)));
    size_t kept =
        is_last ? searched : decodings_start_of_word(text, searched - size_min(searched, overlap_of(self)));
    size_t safe = size_max(size_max(kept, settled), self->given);
    slice ready = slice_after(slice_head(text, safe), self->given);
    buffer_free(&self->edited);
    if (self->archives && (ready.length || is_last))
        TRY(archive_scanner_catch_up(self->archives));
    if (ready.length)
        TRY(sweep_window(self, searched, kept, &ready));
    else if (is_last)
        buffer_clear(&self->owed);
    else
        return STATUS_OK;
    buffer_consume(&self->window, kept);
    self->given = safe - kept;
    *out = ready;
    return STATUS_OK;
}

// Moves what the redactor gave into the window.
static status take_redacted(stream_redactor *self, slice *redacted) {
    buffer_put(&self->window, slice_take(redacted, redacted->length));
    return buffer_status(&self->window);
}

static status read_archives(stream_redactor *self, slice bytes) {
    if (!self->archive_ratio)
        return STATUS_OK;
    if (!self->archives)
        TRY(archive_scanner_new(self->scanner, self->archive_ratio, &self->archives));
    return archive_scanner_feed(self->archives, bytes);
}

status stream_redactor_next(stream_redactor *self, slice *in, slice *out) {
    slice offered = *in;
    TRY(redactor_next(&self->values, in, out));
    slice taken = slice_head(offered, offered.length - in->length);
    TRY(framing_read(&self->frames, taken));
    if (!self->scanner)
        return STATUS_OK;
    TRY(read_archives(self, taken));
    TRY(take_redacted(self, out));
    return buffer_length(&self->window) < overlap_of(self) + BATCH ? STATUS_OK : release(self, 0, false, out);
}

static status release_all(stream_redactor *self, bool is_last, slice *out) {
    *out = redactor_finish(&self->values);
    if (!self->scanner)
        return STATUS_OK;
    TRY(take_redacted(self, out));
    return release(self, buffer_length(&self->window), is_last, out);
}

status stream_redactor_pause(stream_redactor *self, slice *out) {
    *out = SLICE("");
    if (framing_is_at_end(&self->frames))
        return release_all(self, false, out);
    if (!self->scanner)
        return STATUS_OK;
    // Nothing tells which compressed bytes are the start of a match, and nobody answers half of an entry.
    bool is_in_entry = self->archives && archive_scanner_is_in_entry(self->archives);
    return release(self, is_in_entry ? 0 : settled_length(self), false, out);
}

status stream_redactor_finish(stream_redactor *self, slice *out) {
    TRY(release_all(self, true, out));
    archive_scanner_free(TAKE(self->archives));
    return STATUS_OK;
}

size_t stream_redactor_held(const stream_redactor *self) {
    return redactor_held(&self->values) + buffer_length(&self->window) - self->given;
}

bool stream_redactor_has_matched(const stream_redactor *self) {
    return self->values.has_matched || self->was_edited;
}

void stream_redactor_shrink(stream_redactor *self) {
    redactor_shrink(&self->values);
    buffer_shrink(&self->window);
    buffer_free(&self->edited);
}

void stream_redactor_free(stream_redactor *self) {
    redactor_free(&self->values);
    archive_scanner_free(TAKE(self->archives));
    buffer_free(&self->window);
    buffer_free(&self->owed);
    buffer_free(&self->edited);
    self->given = 0;
}
