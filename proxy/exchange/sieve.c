#include "proxy/exchange/sieve.h"

#include "proxy/exchange/readings.h"

enum {
    OVERLAP = 4608,   // the longest match that is sure to be seen whole: a 4,096-bit key in PEM, in base64
    BATCH = 48 << 10, // so that little is searched twice
    WORD_MAX = 512,
};

static void on_value(void *context, const scan_match *match) {
    lookout_note_value(context, match->needle->owner);
}

sieve sieve_for(const credentials *secrets, lookout *watching) {
    return (sieve){.values = {.needles = credentials_values(secrets),
                              .observer = watching ? on_value : NULL,
                              .context = watching},
                   .lookout = watching && watching->guard->is_on ? watching : NULL};
}

sieve sieve_like(const sieve *other) {
    const redactor *values = &other->values;
    return (sieve){
        .values = {.needles = values->needles, .observer = values->observer, .context = values->context},
        .lookout = other->lookout};
}

// A pattern must not take the edge of the window for the edge of a word.
static size_t start_of_word(slice text, size_t at) {
    for (size_t start = at; start > 0 && at - start < WORD_MAX; start--)
        if (!readings_is_digit(text.data[start - 1]) && text.data[start - 1] != '\\' &&
            text.data[start - 1] != '%')
            return start;
    return at;
}

// A line that ends a JSON record or an event may be all that a client sends until it is answered.
static bool ends_record(slice text) {
    return slice_ends_with(text, SLICE("}\n")) || slice_ends_with(text, SLICE("}\r\n")) ||
           slice_ends_with(text, SLICE("}\n\n"));
}

// A pattern may fit the start of a key, and would not fit the whole once that was blanked. So what is held
// is searched again as it came, and its edits wait in `owed`, which has 0 for a byte with none.
static status sweep_window(sieve *self, size_t searched, size_t safe) {
    char *text = buffer_edit(&self->window);
    slice owed = buffer_view(&self->owed);
    size_t before = self->lookout->edits;
    CLEANUP(buffer_free) buffer unedited = {0};
    buffer_put(&unedited, (slice){text, owed.length});
    buffer_put(&unedited, (slice){text + safe, searched - safe});
    TRY(buffer_status(&unedited));
    TRY(lookout_sweep_body(self->lookout, text, searched));
    if (self->lookout->edits == before && !owed.length)
        return STATUS_OK;
    self->was_edited = true;
    slice was = buffer_view(&unedited);
    for (size_t i = 0; i < owed.length; i++)
        if (owed.data[i] && text[i] == was.data[i])
            text[i] = owed.data[i];
    was = slice_after(was, owed.length);
    buffer_clear(&self->owed);
    if (slice_equal(was, (slice){text + safe, was.length}))
        return STATUS_OK;
    for (size_t i = 0; i < was.length; i++) {
        buffer_put_byte(&self->owed, (char)(text[safe + i] == was.data[i] ? 0 : text[safe + i]));
        text[safe + i] = was.data[i];
    }
    return buffer_status(&self->owed);
}

static status release(sieve *self, size_t searched, size_t safe, slice *out) {
    TRY(sweep_window(self, searched, safe));
    *out = slice_head(buffer_view(&self->window), safe);
    buffer_consume(&self->window, safe);
    return STATUS_OK;
}

status sieve_next(sieve *self, slice *in, slice *out) {
    if (!self->lookout)
        return redactor_next(&self->values, in, out);
    slice redacted;
    *out = SLICE("");
    TRY(redactor_next(&self->values, in, &redacted));
    buffer_put(&self->window, redacted);
    TRY(buffer_status(&self->window));
    slice text = buffer_view(&self->window);
    size_t overlap = OVERLAP + 2 * needle_set_shape(self->values.needles)->longest; // a value in hex
    if (ends_record(text))
        return release(self, text.length, text.length, out);
    if (text.length < overlap + BATCH)
        return STATUS_OK;
    size_t searched = start_of_word(text, text.length);
    return release(self, searched, start_of_word(text, searched - overlap), out);
}

status sieve_finish(sieve *self, slice *out) {
    *out = redactor_finish(&self->values);
    if (!self->lookout)
        return STATUS_OK;
    buffer_put(&self->window, *out);
    *out = SLICE("");
    TRY(buffer_status(&self->window));
    return release(self, buffer_length(&self->window), buffer_length(&self->window), out);
}

size_t sieve_held(const sieve *self) {
    return redactor_held(&self->values) + buffer_length(&self->window);
}

bool sieve_has_matched(const sieve *self) {
    return self->values.has_matched || self->was_edited;
}

void sieve_free(sieve *self) {
    redactor_free(&self->values);
    buffer_free(&self->window);
    buffer_free(&self->owed);
}
