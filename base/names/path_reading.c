#include "base/names/path_reading.h"

#include "base/ascii.h"

static bool is_control(char c) {
    return (uint8_t)c < ' ' || c == 0x7f;
}

// The value of the first `count` bytes as hexadecimal digits, or -1.
static int32_t read_hex(slice text, size_t count) {
    int32_t value = text.length < count ? -1 : 0;
    for (size_t i = 0; i < count && value >= 0; i++) {
        int digit = ascii_hex_value(text.data[i]);
        value = digit < 0 ? -1 : value * 16 + digit;
    }
    return value;
}

// The ASCII that normalisation or a best-fit code page makes of a character, or NUL.
static char ascii_twin(int32_t character) {
    if (character >= 0 && character < 0x80)
        return (char)character;
    if (character >= 0xff01 && character <= 0xff5e)
        return (char)(character - 0xfee0);
    if (character == 0x2024 || character == 0xfe52)
        return '.';
    if (character == 0x2044 || character == 0x2215)
        return '/';
    return character == 0x2216 || character == 0xfe68 ? '\\' : '\0';
}

// The length of the escape that starts `text`, or 0.
static size_t read_escape(slice text, char *out) {
    if (!slice_skip(&text, SLICE("%")))
        return 0;
    int32_t byte = read_hex(text, 2);
    if (byte >= 0) {
        *out = (char)byte;
        return 3;
    }
    if (!slice_is_any_case(slice_take(&text, 1), "u"))
        return 0;
    *out = ascii_twin(read_hex(text, 4));
    return *out ? 6 : 0;
}

static void decode(slice path, slice kept, buffer *out) {
    while (path.length) {
        char byte = '\0';
        size_t length = read_escape(path, &byte);
        if (length && !slice_contains(kept, byte))
            buffer_put_byte(out, byte);
        else
            buffer_put(out, slice_head(path, length = 1));
        path = slice_after(path, length);
    }
}

void path_decode(slice path, buffer *out) {
    decode(path, SLICE(""), out);
}

void path_decode_segments(slice path, buffer *out) {
    decode(path, SLICE("/\\"), out);
}

// Reads as a careless decoder does: it checks neither for overlong forms nor for continuation bytes.
static size_t read_lax_utf8(slice text, int32_t *out) {
    uint8_t lead = (uint8_t)text.data[0];
    size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : lead >= 0xc0 ? 2 : 0;
    if (!length || length > text.length)
        return 0;
    *out = lead & (0x7f >> length);
    for (size_t i = 1; i < length; i++)
        *out = *out << 6 | (text.data[i] & 0x3f);
    return length;
}

void path_fold_unicode(slice path, buffer *out) {
    enum { TWO_DOT_LEADER = 0x2025 };
    while (path.length) {
        int32_t character = 0;
        size_t length = read_lax_utf8(path, &character);
        if (character == TWO_DOT_LEADER)
            buffer_put_text(out, "..");
        else if (ascii_twin(character))
            buffer_put_byte(out, ascii_twin(character));
        else
            buffer_put(out, slice_head(path, length = 1));
        path = slice_after(path, length);
    }
}

void path_turn_backslashes(slice path, buffer *out) {
    for (size_t i = 0; i < path.length; i++)
        buffer_put_byte(out, (char)(path.data[i] == '\\' ? '/' : path.data[i]));
}

slice path_take_segment(slice *path) {
    *path = slice_after(*path, 1);
    return slice_take(path, slice_find_byte(*path, '/'));
}

void path_drop_parameters(slice path, buffer *out) {
    while (path.length) {
        slice segment = path_take_segment(&path);
        buffer_put_byte(out, '/');
        buffer_put(out, slice_cut(&segment, ';'));
    }
}

void path_cut_short(slice path, buffer *out) {
    path = slice_cut(&path, '?');
    path = slice_cut(&path, '#');
    buffer_put(out, slice_cut(&path, '\0'));
}

static bool is_padding(char c) {
    return c == '.' || c == ' ' || is_control(c);
}

void path_trim_segments(slice path, buffer *out) {
    while (path.length) {
        slice segment = slice_trim(path_take_segment(&path));
        while (segment.length && is_padding(segment.data[segment.length - 1]))
            segment.length--;
        buffer_put_byte(out, '/');
        for (size_t i = 0; i < segment.length; i++)
            if (!is_control(segment.data[i]))
                buffer_put_byte(out, segment.data[i]);
    }
}

void path_merge_slashes(slice path, buffer *out) {
    while (path.length) {
        slice segment = path_take_segment(&path);
        bool is_empty = !segment.length || slice_is(segment, ".");
        if (!is_empty || !path.length)
            buffer_put_byte(out, '/');
        if (!is_empty)
            buffer_put(out, segment);
    }
}

void path_drop_final_slash(slice path, buffer *out) {
    while (path.length > 1 && slice_ends_with(path, SLICE("/")))
        path.length--;
    buffer_put(out, path);
}

bool path_climbs(slice path) {
    while (path.length) {
        slice segment = path_take_segment(&path);
        bool padding_alone = slice_all(segment, is_padding);
        slice_cut(&segment, '.');
        if (padding_alone && slice_contains(segment, '.'))
            return true;
    }
    return false;
}

bool path_is_plain(slice path) {
    char previous = '\0';
    for (size_t i = 0; i < path.length; previous = path.data[i++]) {
        char c = path.data[i];
        if (!ascii_is_visible(c) || c == '%' || c == '\\' || c == ';' || c == '?' || c == '#' ||
            (c == '/' && (previous == '/' || previous == '.')))
            return false;
    }
    return previous != '.';
}
