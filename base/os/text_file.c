#include "base/os/text_file.h"

#define UTF8_MARK SLICE("\xef\xbb\xbf")

static void put_utf8(uint32_t character, buffer *out) {
    static const uint8_t leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    unsigned more = character < 0x80 ? 0 : character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
    buffer_put_byte(out, (char)(leads[more] | character >> 6 * more));
    while (more--)
        buffer_put_byte(out, (char)(0x80 | (character >> 6 * more & 0x3f)));
}

// 0 if the text ends first.
static uint32_t take_unit(slice *text, bool big_endian) {
    slice unit = slice_take(text, 2);
    if (unit.length < 2)
        return 0;
    return (uint32_t)(uint8_t)unit.data[!big_endian] << 8 | (uint8_t)unit.data[big_endian];
}

static status convert_utf16(slice text, bool big_endian, buffer *out) {
    while (text.length) {
        uint32_t character = take_unit(&text, big_endian);
        if ((character & 0xfc00) == 0xd800) {
            uint32_t low = take_unit(&text, big_endian);
            character = (low & 0xfc00) == 0xdc00 ? 0x10000 + ((character & 0x3ff) << 10 | (low & 0x3ff)) : 0;
        }
        if (character == 0 || (character >= 0xdc00 && character <= 0xdfff))
            return failure(STATUS_INVALID, "it is neither UTF-8 nor whole UTF-16; save it as UTF-8");
        put_utf8(character, out);
    }
    return buffer_status(out);
}

status text_file_decode(slice saved, buffer *out, text_style *style) {
    CLEANUP(buffer_free) buffer converted = {0};
    // Without a mark, UTF-16 shows in the zero half of its first character.
    size_t zero = slice_find_byte(slice_head(saved, 2), '\0');
    bool big_endian = slice_starts_with(saved, SLICE("\xfe\xff")) || zero == 0;
    if (big_endian || slice_starts_with(saved, SLICE("\xff\xfe")) || zero == 1) {
        TRY(convert_utf16(saved, big_endian, &converted));
        saved = buffer_view(&converted);
    }
    if (style)
        *style = (text_style){slice_starts_with(saved, UTF8_MARK), slice_contains(saved, '\r')};
    while (saved.length) {
        // Files that were joined have a mark at the start of a later line.
        slice_skip(&saved, UTF8_MARK);
        size_t length = 0;
        while (length < saved.length && saved.data[length] != '\r' && saved.data[length] != '\n')
            length++;
        buffer_put(out, slice_take(&saved, length));
        if (slice_skip(&saved, SLICE("\r\n")) || slice_take(&saved, 1).length)
            buffer_put_byte(out, '\n');
    }
    return buffer_status(out);
}

status text_file_read(const char *path, buffer *out, text_style *style) {
    CLEANUP(buffer_free) buffer saved = {.ceiling = out->ceiling};
    TRY(file_read(path, &saved));
    status result = text_file_decode(buffer_view(&saved), out, style);
    return result ? failure(result, "cannot read %s: %s", path, status_message()) : STATUS_OK;
}

void text_file_encode(slice text, text_style style, buffer *out) {
    if (style.marked)
        buffer_put(out, UTF8_MARK);
    while (text.length) {
        buffer_put(out, slice_take(&text, slice_find_byte(text, '\n')));
        if (slice_take(&text, 1).length)
            buffer_put_text(out, style.crlf ? "\r\n" : "\n");
    }
}
