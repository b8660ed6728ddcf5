#include "proxy/wire/json_string.h"

#include "base/simd/simd.h"

enum { BEFORE_QUOTE = 2 }; // the bytes that skip_to_quote looks at first

bool json_string_ends_in_escape(slice text) {
    size_t start = text.length;
    while (start && text.data[start - 1] == '\\')
        start--;
    return (text.length - start) % 2;
}

size_t json_string_find_end(slice text) {
    for (size_t at = 0; at < text.length; at++) {
        if (at >= BEFORE_QUOTE)
            at = simd->skip_to_quote(text, at - BEFORE_QUOTE) + BEFORE_QUOTE;
        if (at < text.length && text.data[at] == '"' && !json_string_ends_in_escape(slice_head(text, at)))
            return at;
    }
    return text.length;
}
