#include "vault/match/escapes.h"

#include "base/ascii.h"
#include "base/simd/simd.h"
#include "base/simd/vectors.h"

static int32_t read_hex(slice text, size_t at, size_t digits) {
    if (text.length < at + digits)
        return -1;
    int32_t number = 0;
    for (size_t i = at; i < at + digits; i++) {
        int digit = ascii_hex_value(text.data[i]);
        if (digit < 0)
            return -1;
        number = number * 16 + digit;
    }
    return number;
}

static escape as_utf8(int32_t character, size_t width) {
    static const uint8_t first_byte_marks[] = {0, 0, 0xc0, 0xe0, 0xf0};
    escape result = {.width = width};
    result.length = character < 0x80 ? 1 : character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
    for (size_t i = result.length - 1; i > 0; i--, character >>= 6)
        result.bytes[i] = (char)(0x80 | (character & 0x3f));
    result.bytes[0] = (char)(first_byte_marks[result.length] | character);
    return result;
}

static const char simple_escapes[256] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
                                         ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};

// RFC 8259, section 7. `text` starts with a backslash, and has a byte after it.
static escape read_json_escape(slice text) {
    char simple = simple_escapes[(uint8_t)text.data[1]];
    if (simple)
        return (escape){2, 1, {simple}};
    int32_t high = text.data[1] == 'u' ? read_hex(text, 2, 4) : -1;
    if (high < 0)
        return (escape){1, 1, {'\\'}};
    int32_t low = slice_starts_with(slice_after(text, 6), SLICE("\\u")) ? read_hex(text, 8, 4) : -1;
    if (high >= 0xd800 && high < 0xdc00 && low >= 0xdc00 && low < 0xe000)
        return as_utf8(0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00), 12);
    return as_utf8(high, 6);
}

escape escape_read(slice text, escape_kinds kinds) {
    char first = text.data[0];
    if (first == '\\' && (kinds & ESCAPES_JSON) && text.length > 1)
        return read_json_escape(text);
    int32_t byte = first == '%' && (kinds & ESCAPES_PERCENT) ? read_hex(text, 1, 2) : -1;
    return byte < 0 ? (escape){1, 1, {first}} : (escape){3, 1, {(char)byte}};
}

bool escapes_has_short(char c) {
    return slice_contains(SLICE("\"\\\b\f\n\r\t"), c);
}

size_t escapes_find_numeric(slice text, size_t at, const bool wanted[256]) {
    for (; (at = simd->skip_to_escape(text, at)) < text.length; at++) {
        if (text.data[at] != '%' && text.data[at] != '\\')
            continue;
        escape found = escape_read(slice_after(text, at), ESCAPES_BOTH);
        if ((found.width > 2 || found.bytes[0] == '/') && wanted[(uint8_t)found.bytes[0]])
            return at;
    }
    return text.length;
}

void escapes_decode(slice text, escape_kinds kinds, buffer *out) {
    char *decoded = buffer_reserve(out, text.length);
    if (!decoded)
        return;
    uint8_t one = kinds & ESCAPES_JSON ? '\\' : '%', other = kinds & ESCAPES_PERCENT ? '%' : '\\';
    size_t length = 0; // never more than `at`, so writing cannot pass reading
    for (size_t at = 0; at < text.length;) {
        if (at + SIMD_WIDTH < text.length) {
            simd_bytes bytes = simd_load(text.data + at);
            simd_store(decoded + length, bytes);
            unsigned marks = simd_bits((simd_bytes)((bytes == one) | (bytes == other)));
            size_t plain = marks ? (size_t)__builtin_ctz(marks) : SIMD_WIDTH;
            at += plain;
            length += plain;
            if (!marks)
                continue;
            if (text.data[at] == '\\' && simple_escapes[(uint8_t)text.data[at + 1]]) {
                decoded[length++] = simple_escapes[(uint8_t)text.data[at + 1]];
                at += 2;
                continue;
            }
        }
        escape next = escape_read(slice_after(text, at), kinds);
        for (size_t i = 0; i < next.length; i++)
            decoded[length++] = next.bytes[i];
        at += next.width;
    }
    buffer_commit(out, text.length); // so that all that was written is wiped
    buffer_truncate(out, buffer_length(out) - (text.length - length));
}

static escape_kinds kind_started_by(char c) {
    return c == '%' ? ESCAPES_PERCENT : c == '\\' ? ESCAPES_JSON : 0;
}

// An escape that starts before `at` can take one character, of up to four bytes, or "u" and four digits.
static size_t end_of_misreading(slice value, size_t at) {
    size_t most = size_min(value.length, at + strlen("u0041")), end = at + 1;
    while (end < most && (ascii_hex_value(value.data[end]) >= 0 || (value.data[end] & 0xc0) == 0x80))
        end++;
    return end;
}

slice escapes_core(slice value, size_t from) {
    slice longest = slice_head(value, 0);
    for (size_t start = 0, end = 0; start < value.length; start = ++end) {
        while (end < value.length && !kind_started_by(value.data[end]))
            end++;
        slice part = slice_after(slice_head(value, end), size_max(from, end_of_misreading(value, start)));
        longest = part.length > longest.length ? part : longest;
    }
    return longest;
}

// `bare` says which of the value's own "%" and "\" the encoder left as they were.
static size_t match_with(slice text, slice value, escape_kinds bare) {
    slice rest = text;
    while (value.length && rest.length) {
        bool is_same = rest.data[0] == value.data[0];
        escape next = escape_read(rest, is_same ? ESCAPES_BOTH & ~bare : ESCAPES_BOTH);
        if (slice_skip(&value, slice_head((slice){next.bytes, next.length}, value.length)))
            slice_take(&rest, next.width);
        else if (is_same && slice_skip(&value, slice_head(rest, 1)))
            slice_take(&rest, 1);
        else
            return 0;
    }
    return value.length ? 0 : text.length - rest.length;
}

size_t escapes_match(slice text, slice value) {
    if (!text.length || (text.data[0] != value.data[0] && !kind_started_by(text.data[0])))
        return 0;
    size_t longest = 0;
    for (escape_kinds bare = 0; bare <= ESCAPES_BOTH; bare++)
        longest = size_max(longest, match_with(text, value, bare));
    return longest;
}
