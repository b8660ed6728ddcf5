// Generates values, the ways that encoders spell them, and the broken escapes that can stand beside them.
#pragma once

#include "base/ascii.h"
#include "base/buffer.h"

// The same numbers in each run, so that a failure can be repeated.
static inline size_t pick(size_t count) {
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(state >> 33) % count;
}

// Pieces that an escape starts with, or that would complete one.
static inline void put_fragments(size_t count, buffer *out) {
    static const char *const fragments[] = {
        "%",   "%4", "%41", "%25", "\\", "\\\\", "\\u", "\\u0", "\\u00", "\\u004", "\\ud83d",
        "\\n", "n",  "b",   "ab",  "41", "25",   "/",   "\"",   "u0041", " ",      "\xc3\xa9"};
    while (count--)
        buffer_put_text(out, fragments[pick(COUNT(fragments))]);
}

// `first` is followed by the characters of a usual key, or by any printable ones and some fragments.
static inline void put_awkward_value(char first, size_t length, buffer *out) {
    bool is_usual = pick(3) == 0;
    put_fragments(pick(2), out);
    buffer_put_byte(out, first);
    while (buffer_length(out) < length) {
        buffer_put_byte(out, (char)(is_usual ? "07abnuXZ/+"[pick(10)] : ' ' + (int)pick(95)));
        put_fragments(!is_usual && pick(12) == 0, out);
    }
    put_fragments(!is_usual && pick(2), out);
}

typedef enum { AS_IT_IS, AS_PERCENT, AS_SHORT_JSON, AS_LONG_JSON, SPELLING_COUNT } spelling;

// An encoder chooses a spelling for each character, and keeps to it. Most leave letters and digits alone.
static inline void put_encoded(slice value, buffer *out) {
    spelling chosen[256], usual = (spelling)pick(SPELLING_COUNT);
    bool is_mixed = pick(2), escapes_all = pick(4) == 0;
    for (size_t byte = 0; byte < COUNT(chosen); byte++)
        chosen[byte] = ascii_is_alphanumeric((char)byte) && !escapes_all ? AS_IT_IS
                       : is_mixed                                        ? (spelling)pick(SPELLING_COUNT)
                                                                         : usual;
    while (value.length) {
        spelling how = chosen[(uint8_t)value.data[0]];
        if (how == AS_LONG_JSON && slice_skip(&value, SLICE("\xc3\xa9"))) {
            buffer_put_text(out, "\\u00e9");
            continue;
        }
        char c = slice_take(&value, 1).data[0];
        if (how == AS_PERCENT)
            buffer_printf(out, "%%%02X", (uint8_t)c);
        else if (how == AS_LONG_JSON && (uint8_t)c < 0x80)
            buffer_printf(out, "\\u%04x", (uint8_t)c);
        else
            buffer_printf(out, "%s%c", how == AS_SHORT_JSON && slice_contains(SLICE("\"\\/"), c) ? "\\" : "",
                          c);
    }
}

// A value as some encoder spells it, from `start` to `end` of a text that has fragments on both sides.
typedef struct {
    buffer text;
    size_t start, end;
} planted;

static inline planted plant(slice value) {
    planted self = {0};
    put_fragments(pick(4), &self.text);
    self.start = buffer_length(&self.text);
    put_encoded(value, &self.text);
    self.end = buffer_length(&self.text);
    put_fragments(pick(3), &self.text);
    return self;
}

static inline void planted_free(planted *self) {
    buffer_free(&self->text);
}
