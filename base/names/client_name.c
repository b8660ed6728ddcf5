#include "base/names/client_name.h"

#include "base/ascii.h"
#include "base/buffer.h"

static bool suits(char c) {
    return ascii_is_lower(c) || ascii_is_digit(c) || c == '-' || c == '_';
}

status client_name_read(slice text, client_name *out) {
    *out = (client_name){0};
    if (text.length >= sizeof out->text || !slice_all(text, suits) || slice_is(text, CLIENT_LOCAL))
        return failure(STATUS_INVALID,
                       "a client's name has up to %zu of a-z, 0-9, - and _, and is not \"" CLIENT_LOCAL "\"",
                       sizeof out->text - 1);
    bytes_copy(out->text, sizeof out->text, text);
    return STATUS_OK;
}

const char *client_name_show(const client_name *self) {
    return self->text[0] ? self->text : CLIENT_LOCAL;
}
