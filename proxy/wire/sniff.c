#include "proxy/wire/sniff.h"

#include "base/ascii.h"

enum { LINE_MAX_SNIFFED = 16 << 10 };

protocol sniff_protocol(slice input) {
    if (slice_starts_with(SLICE("\x16\x03"), slice_head(input, 2)))
        return input.length < 2 ? PROTOCOL_UNDECIDED : PROTOCOL_TLS;
    if (slice_starts_with(input, SLICE("PRI * HTTP/2.0\r\n")))
        return PROTOCOL_HTTP2;

    input = slice_head(input, LINE_MAX_SNIFFED);
    bool whole = slice_contains(input, '\n'), too_long = input.length == LINE_MAX_SNIFFED;
    slice line = slice_cut(&input, '\n');
    slice method = slice_cut(&line, ' ');
    if (!method.length || !slice_all(method, ascii_is_token))
        return PROTOCOL_OTHER;
    if (!whole)
        return too_long ? PROTOCOL_HTTP1 : PROTOCOL_UNDECIDED;
    return slice_find(line, SLICE(" HTTP/")) != SLICE_NOWHERE ? PROTOCOL_HTTP1 : PROTOCOL_OTHER;
}
