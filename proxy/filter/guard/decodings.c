#include "proxy/filter/guard/decodings.h"

#include "base/ascii.h"
#include "base/encoding.h"
#include "base/simd/simd.h"
#include "vault/match/escapes.h"

enum {
    TEXT_MIN = 16, // characters, for what base64 decodes to
    NO_DIGIT = 64,
    WORD_MAX = 512,
};

// JSON within a form within JSON is as deep as ordinary traffic goes.
static const escape_kinds layers[] = {ESCAPES_JSON, ESCAPES_PERCENT, ESCAPES_JSON};
static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/-_";

// For each byte: its value as a digit, and which classes it is in.
enum { IS_DIGIT = 1, IS_HEX = 2, IS_TEXT = 4 };
static uint8_t values[256], classes[256];

// TEXT_MIN characters cover four whole groups of base64, and the top bit of each of their bytes is clear.
// That shows in the first three digits of a group. For each digit, `fits` has a bit for each place that it
// could have in those groups, and above them for each place in a run of hex.
enum { TEXT_GROUPS = 4, TEXT_PLACES = 4 * TEXT_GROUPS - 1 };
static uint64_t fits[256];

static uint64_t places_of(uint8_t value, bool is_hex) {
    uint64_t in_group = (value < 32 ? 1U : 0) | (value & 8 ? 0 : 2U) | (value & 2 ? 0 : 4U) | 8U;
    uint64_t in_hex = is_hex ? (UINT64_C(1) << DECODINGS_RUN_MIN) - 1 : 0;
    return in_group * 0x1111 % (1U << TEXT_PLACES) | in_hex << TEXT_PLACES;
}

__attribute__((constructor)) static void fill_tables(void) {
    for (size_t byte = 0; byte < COUNT(values); byte++) {
        char c = (char)byte;
        size_t at = slice_find_byte(slice_of(alphabet), c);
        values[byte] = (uint8_t)(at == SLICE_NOWHERE ? NO_DIGIT : at < NO_DIGIT ? at : at - 2);
        classes[byte] =
            (uint8_t)((at != SLICE_NOWHERE ? IS_DIGIT : 0) | (ascii_hex_value(c) >= 0 ? IS_HEX : 0) |
                      (ascii_is_visible(c) || slice_contains(SLICE(" \t\r\n"), c) ? IS_TEXT : 0));
        fits[byte] = places_of(values[byte], classes[byte] & IS_HEX);
    }
}

bool decodings_is_digit(char c) {
    return classes[(uint8_t)c] & IS_DIGIT;
}

bool decodings_is_in_word(char c) {
    return decodings_is_digit(c) || c == '\\' || c == '%';
}

size_t decodings_start_of_word(slice text, size_t at) {
    for (size_t start = at; start > 0 && at - start < WORD_MAX; start--)
        if (!decodings_is_in_word(text.data[start - 1]))
            return start;
    return at;
}

static slice view(reading text) {
    return (slice){text.data, text.length};
}

static reading part_of(reading text, size_t start, size_t end) {
    text.data += start;
    text.length = end - start;
    return text;
}

static reading decoded_from(reading source, buffer *decoded) {
    return (reading){buffer_edit(decoded), buffer_length(decoded), true, source.is_from_hex, false};
}

static size_t end_of_run(slice text, size_t at, uint8_t class) {
    while (at < text.length && (classes[(uint8_t)text.data[at]] & class))
        at++;
    return at;
}

// The start of the next run of `least` bytes of a class, or the text's length. It looks from the far end of
// where such a run would be, eight bytes at a time, so most bytes are never read and few branches are taken.
static size_t find_run(slice text, size_t at, uint8_t class, size_t least) {
    const uint8_t *bytes = (const uint8_t *)text.data;
    while (at + least <= text.length) {
        size_t back = at + least;
        unsigned outside = 0;
        for (; back > at && !outside; back -= 8)
            for (unsigned i = 0; i < 8; i++)
                outside |= (unsigned)!(classes[bytes[back - 8 + i]] & class) << i;
        if (!outside)
            return at;
        at = back + 32 - (size_t)__builtin_clz(outside);
    }
    return text.length;
}

size_t decodings_find_digits(slice text, size_t at) {
    _Static_assert((int)DECODINGS_RUN_MIN == (int)SIMD_RUN, "both must seek the same runs");
    at = simd->skip_to_digits(text, at);
    return at + SIMD_BLOCK + SIMD_RUN < text.length ? at : find_run(text, at, IS_DIGIT, DECODINGS_RUN_MIN);
}

size_t decodings_end_of_digits(slice text, size_t at) {
    return end_of_run(text, at, IS_DIGIT);
}

// Shift-and: a bit of `reached` is a place up to which the latest digits have fitted.
bool decodings_may_give_text(slice digits) {
    const uint64_t firsts = 1 | 1U << TEXT_PLACES;
    const uint64_t lasts = 1U << (TEXT_PLACES - 1) | UINT64_C(1) << (TEXT_PLACES + DECODINGS_RUN_MIN - 1);
    uint64_t reached = 0;
    for (size_t i = 0; i < digits.length && !(reached & lasts); i++)
        reached = (reached << 1 | firsts) & fits[(uint8_t)digits.data[i]];
    return reached & lasts;
}

static status visit_layers(const reader *self, reading text, size_t layer, bool decodes_runs);

static status visit_hex(const reader *self, reading digits) {
    CLEANUP(buffer_free) buffer decoded = {0}, edited = {0};
    if (!hex_decode(slice_head(view(digits), digits.length & ~(size_t)1), &decoded))
        return buffer_status(&decoded);
    size_t before = *self->edits;
    digits.is_from_hex = true;
    TRY(visit_layers(self, decoded_from(digits, &decoded), 0, false));
    if (*self->edits == before)
        return STATUS_OK;
    hex_encode(buffer_view(&decoded), &edited);
    for (size_t i = 0; i < buffer_length(&edited); i++)
        if (buffer_view(&edited).data[i] != ascii_lower(digits.data[i]))
            digits.data[i] = buffer_view(&edited).data[i];
    return buffer_status(&edited);
}

static void write_base64(reading digits, const uint8_t *bytes, bool is_url_safe) {
    for (size_t i = 0; i < digits.length; i++) {
        const uint8_t *group = bytes + i / 4 * 3;
        unsigned value = (unsigned)(group[0] << 16 | group[1] << 8 | group[2]) >> (18 - i % 4 * 6) & 63;
        if (value != values[(uint8_t)digits.data[i]])
            digits.data[i] = alphabet[value + (is_url_safe && value >= 62 ? 2 : 0)];
    }
}

// Unlike base64_decode, this takes any number of digits. Only runs of text in the decoded bytes are visited.
static status visit_groups(const reader *self, reading digits, bool is_url_safe, buffer *decoded) {
    size_t groups = (digits.length + 3) / 4;
    buffer_clear(decoded);
    uint8_t *bytes = (uint8_t *)buffer_reserve(decoded, groups * 3);
    if (!bytes)
        return buffer_status(decoded);
    for (size_t group = 0; group < groups; group++) {
        unsigned bits = 0;
        for (size_t i = group * 4; i < group * 4 + 4; i++)
            bits = bits << 6 | (i < digits.length ? values[(uint8_t)digits.data[i]] : 0U);
        for (size_t i = 0; i < 3; i++)
            bytes[group * 3 + i] = (uint8_t)(bits >> (16 - 8 * i));
    }
    buffer_commit(decoded, groups * 3);
    reading all = decoded_from(digits, decoded);
    size_t before = *self->edits;
    for (size_t at = 0, end = 0; (at = find_run(view(all), end, IS_TEXT, TEXT_MIN)) < all.length;) {
        end = end_of_run(view(all), at, IS_TEXT);
        TRY(visit_layers(self, part_of(all, at, end), 0, false));
    }
    if (*self->edits != before)
        write_base64(digits, bytes, is_url_safe);
    return STATUS_OK;
}

// The top bits of a group's bytes, which are all clear in ASCII. Digits that are missing count as zeros.
static inline unsigned top_bits(reading digits, size_t group) {
    const uint8_t *at = (const uint8_t *)digits.data + group * 4;
    size_t left = digits.length - group * 4;
    return (values[at[0]] & 32U) | (left > 1 ? values[at[1]] & 8U : 0) | (left > 2 ? values[at[2]] & 2U : 0);
}

// Most long runs are images and signatures, so only the groups that could give text are decoded: TEXT_GROUPS
// or more of ASCII, and one on each side. It looks first at the last two of where they would be.
static status visit_base64(const reader *self, reading digits, buffer *scratch) {
    bool is_url_safe = slice_contains(view(digits), '-') || slice_contains(view(digits), '_');
    size_t groups = (digits.length + 3) / 4;
    for (size_t end = TEXT_GROUPS; end <= groups; end += TEXT_GROUPS - 1) {
        size_t start = end - 2;
        if (top_bits(digits, start) | top_bits(digits, start + 1))
            continue;
        while (start && !top_bits(digits, start - 1))
            start--;
        while (end < groups && !top_bits(digits, end))
            end++;
        reading around = part_of(digits, (start - (start > 0)) * 4, size_min((end + 1) * 4, digits.length));
        TRY(end - start < TEXT_GROUPS ? STATUS_OK : visit_groups(self, around, is_url_safe, scratch));
    }
    return STATUS_OK;
}

// Nothing says where the encoding starts, so each alignment is tried.
static status visit_digits(const reader *self, reading digits, buffer *scratch) {
    for (size_t at = 0, end = 0;
         (at = find_run(view(digits), end, IS_HEX, DECODINGS_RUN_MIN)) < digits.length;) {
        end = end_of_run(view(digits), at, IS_HEX);
        TRY(visit_hex(self, part_of(digits, at, end)));
        TRY(visit_hex(self, part_of(digits, at + 1, end)));
    }
    for (size_t skipped = 0; skipped < 4; skipped++)
        TRY(visit_base64(self, part_of(digits, skipped, digits.length), scratch));
    return STATUS_OK;
}

// Where the digits go on after a line end and any indentation, or 0.
static size_t next_line(reading text, size_t at) {
    at += at < text.length && text.data[at] == '\r';
    if (at == text.length || text.data[at++] != '\n')
        return 0;
    while (at < text.length && ascii_is_blank(text.data[at]))
        at++;
    return at < text.length && decodings_is_digit(text.data[at]) ? at : 0;
}

static status visit_broken_run(const reader *self, reading lines, buffer *scratch) {
    CLEANUP(buffer_free) buffer joined = {0};
    for (size_t at = 0, end = 0; at < lines.length; at = end + 1) {
        end = end_of_run(view(lines), at, IS_DIGIT);
        buffer_put(&joined, view(part_of(lines, at, end)));
    }
    TRY(buffer_status(&joined));
    reading digits = decoded_from(lines, &joined);
    size_t before = *self->edits;
    TRY(visit_digits(self, digits, scratch));
    TRY(self->visit(self->context, digits));
    for (size_t i = 0, taken = 0; *self->edits != before && i < lines.length; i++)
        if (decodings_is_digit(lines.data[i]))
            lines.data[i] = digits.data[taken++];
    return STATUS_OK;
}

static status visit_runs(const reader *self, reading text) {
    CLEANUP(buffer_free) buffer scratch = {0};
    for (size_t at = 0, end = 0; (at = decodings_find_digits(view(text), end)) < text.length;) {
        size_t first_end = end = end_of_run(view(text), at, IS_DIGIT);
        for (size_t line = at; end - line >= DECODINGS_RUN_MIN && (line = next_line(text, end));)
            end = end_of_run(view(text), line, IS_DIGIT);
        TRY((end == first_end ? visit_digits : visit_broken_run)(self, part_of(text, at, end), &scratch));
    }
    return STATUS_OK;
}

// Writes edits back into an escaped line. An escape whose character was edited is overwritten with the new
// character, or "*" if that is no base64 digit, and padded with "*" to the same width.
static void write_escapes(reading line, escape_kinds kind, slice edited) {
    for (size_t at = 0; at < line.length;) {
        escape old = escape_read(slice_after(view(line), at), kind);
        slice now = slice_take(&edited, old.length);
        for (size_t i = 0; i < old.width && !slice_equal(now, (slice){old.bytes, old.length}); i++)
            line.data[at + i] = (char)(i == 0 && decodings_is_digit(now.data[0]) ? now.data[0] : '*');
        at += old.width;
    }
}

// What looks like an escape may be a stray "%" or "\" and the start of a key, which decoding would spoil. So
// a run that starts inside an escape is also read as it came, from each place where a key could start.
static status visit_spoiled_runs(const reader *self, reading line, bool decodes_runs) {
    CLEANUP(buffer_free) buffer scratch = {0};
    for (size_t at = 0, end = 0; (at = decodings_find_digits(view(line), end)) < line.length;) {
        end = end_of_run(view(line), at, IS_DIGIT);
        // A form is full of runs that are words joined by "+". No key starts like that.
        if (!at || slice_contains(view(part_of(line, at, at + DECODINGS_RUN_MIN)), '+'))
            continue;
        size_t width = escape_read(slice_after(view(line), at - 1), ESCAPES_BOTH).width;
        if (width > 1 && decodes_runs)
            TRY(visit_digits(self, part_of(line, at, end), &scratch));
        for (size_t start = at; start < at + width - 1; start++)
            TRY(self->visit(self->context, part_of(line, start, end)));
    }
    return STATUS_OK;
}

static status visit_escaped(const reader *self, reading line, size_t layer, bool decodes_runs,
                            buffer *decoded) {
    if (layer + 1 < COUNT(layers) && !slice_contains(view(line), layers[layer] == ESCAPES_JSON ? '\\' : '%'))
        layer++;
    buffer_clear(decoded);
    escapes_decode(view(line), layers[layer], decoded);
    TRY(buffer_status(decoded));
    size_t before = *self->edits;
    if (buffer_length(decoded) == line.length)
        return visit_layers(self, line, layer + 1, decodes_runs);
    TRY(visit_layers(self, decoded_from(line, decoded), layer + 1, decodes_runs));
    if (*self->edits != before)
        write_escapes(line, layers[layer], buffer_view(decoded));
    // The line is also visited undecoded, since a secret may itself contain what looks like an escape.
    reading undecoded = line;
    undecoded.has_escapes = true;
    TRY(self->visit(self->context, undecoded));
    return visit_spoiled_runs(self, line, decodes_runs);
}

static size_t find_from(reading text, size_t at, char byte) {
    return at + size_min(slice_find_byte(slice_after(view(text), at), byte), text.length - at);
}

// Most percent signs in source code start no escape.
static size_t find_escape(reading text, size_t at, escape_kinds kind) {
    while ((at = find_from(text, at, kind == ESCAPES_JSON ? '\\' : '%')) < text.length &&
           escape_read(slice_after(view(text), at), kind).width == 1)
        at++;
    return at;
}

// Lines that have escapes are decoded one by one, and the stretches between them are read as they are.
// NOLINTNEXTLINE(misc-no-recursion): `layer` only rises, and runs are decoded once
static status visit_layers(const reader *self, reading text, size_t layer, bool decodes_runs) {
    CLEANUP(buffer_free) buffer decoded = {0};
    size_t backslash = layer < COUNT(layers) ? find_escape(text, 0, ESCAPES_JSON) : text.length;
    size_t percent = layer + 1 < COUNT(layers) ? find_escape(text, 0, ESCAPES_PERCENT) : text.length;
    for (size_t done = 0; done < text.length;) {
        backslash = backslash < done ? find_escape(text, done, ESCAPES_JSON) : backslash;
        percent = percent < done ? find_escape(text, done, ESCAPES_PERCENT) : percent;
        size_t mark = size_min(backslash, percent), start = mark;
        while (mark < text.length && start > done && text.data[start - 1] != '\n')
            start--;
        if (decodes_runs)
            TRY(visit_runs(self, part_of(text, done, start)));
        TRY(self->visit(self->context, part_of(text, done, start)));
        done = find_from(text, mark, '\n');
        if (start < done)
            TRY(visit_escaped(self, part_of(text, start, done), layer, decodes_runs, &decoded));
    }
    return STATUS_OK;
}

status decodings_visit(const reader *self, reading text) {
    return visit_layers(self, text, 0, true);
}
