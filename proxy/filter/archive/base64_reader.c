#include "proxy/filter/archive/base64_reader.h"

#include "base/encoding.h"
#include "vault/match/escapes.h"

static bool is_cut_escape(slice text) {
    return (text.data[0] == '%' && text.length < strlen("%2B")) ||
           (text.data[0] == '\\' &&
            (text.length == 1 || (text.data[1] == 'u' && text.length < strlen("\\u002B"))));
}

bool base64_reader_take(base64_reader *self, slice *text, buffer *out) {
    char *bytes = buffer_reserve(out, text->length);
    size_t count = 0;
    bool has_ended = !bytes;
    while (text->length && !has_ended && !is_cut_escape(*text)) {
        escape next = escape_read(*text, ESCAPES_BOTH);
        int digit = base64_digit_value(next.bytes[0]);
        has_ended = digit < 0 && next.bytes[0] != '\r' && next.bytes[0] != '\n';
        slice_take(text, has_ended ? 0 : next.width);
        if (digit < 0)
            continue;
        self->bits = self->bits << 6 | (uint32_t)digit;
        self->bit_count += 6;
        if (self->bit_count >= 8) {
            self->bit_count -= 8;
            bytes[count++] = (char)(self->bits >> self->bit_count);
        }
    }
    buffer_commit(out, count);
    return has_ended;
}
