#include "proxy/actions/read_bodies.h"

#include "base/ascii.h"
#include "proxy/wire/json_string.h"

// The longest line of a fetch, string of an audit, or field of a form.
enum { ITEM_MAX = 1024, LENGTH_DIGITS = 4 };

// gitprotocol-common(5), "pkt-line Format". A length under 4 is a marker. The last line may be cut short.
static bool is_short_lines(slice rest, bool is_whole) {
    while (rest.length >= LENGTH_DIGITS) {
        size_t length = 0;
        for (size_t i = 0; i < LENGTH_DIGITS; i++) {
            if (ascii_hex_value(rest.data[i]) < 0)
                return false;
            length = length * 16 + (size_t)ascii_hex_value(rest.data[i]);
        }
        if (length > ITEM_MAX || (is_whole && length > rest.length))
            return false;
        if (slice_contains(slice_without_line_end(slice_take(&rest, size_max(length, LENGTH_DIGITS))), '\n'))
            return false;
    }
    return true;
}

// `rest` starts after the opening quote.
static slice take_string(slice *rest) {
    slice text = slice_take(rest, json_string_find_end(*rest));
    slice_take(rest, 1);
    return text;
}

// A GraphQL document is one long string, which must end within the sample.
static bool is_short_strings(slice rest, bool is_whole) {
    for (slice before = {0}; rest.length;) {
        if (slice_cut(&rest, '"').length > ITEM_MAX)
            return false;
        slice text = take_string(&rest);
        if (text.length > ITEM_MAX && !(is_whole && slice_is(before, "query")))
            return false;
        before = text;
    }
    return true;
}

static bool is_short_fields(slice rest) {
    while (rest.length) {
        slice field = slice_cut(&rest, '&');
        if (field.length > ITEM_MAX || !slice_all(field, ascii_is_visible))
            return false;
    }
    return true;
}

bool read_body_is_usual(slice start) {
    bool is_whole = start.length < READ_BODY_SAMPLE;
    start = slice_head(start, READ_BODY_SAMPLE);
    if (slice_starts_with(start, SLICE("paths=")))
        return is_short_fields(start);
    return slice_starts_with(start, SLICE("{")) ? is_short_strings(start, is_whole)
                                                : is_short_lines(start, is_whole);
}
