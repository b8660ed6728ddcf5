// Any split of a message reads the same, and what is written from it reads back the same.
#include "tests/fuzz/fuzz.h"

#include "proxy/wire/http1_body.h"
#include "proxy/wire/http1_head.h"

// Appends the head as it would be sent on, then the body. False unless the message is whole.
static bool read_message(slice all, size_t step, buffer *head_text, buffer *data) {
    size_t scanned = 0, arrived = 0;
    slice section;
    status result = STATUS_WAITING;
    while (result == STATUS_WAITING && arrived < all.length)
        result = http1_find_section(slice_head(all, arrived = size_min(arrived + step, all.length)), &scanned,
                                    &section);
    CLEANUP(http_head_free) http_head head = HTTP_HEAD_EMPTY, trailers = HTTP_HEAD_EMPTY;
    if (result ||
        (slice_starts_with(all, SLICE("HTTP/")) ? http1_read_response(section, SLICE("GET"), &head)
                                                : http1_read_request(section, &head)) ||
        slice_is(head.method, "CONNECT"))
        return false;
    head.authority = head.status ? head.authority : SLICE("a.test");
    http1_write_head(&head, http1_framing_of(&head), NULL, head_text);
    http1_body body = http1_body_start(http1_framing_of(&head), head.length);
    for (size_t used = section.length; body.state != BODY_DONE;) {
        slice input = slice_after(slice_head(all, arrived), used), piece = {0};
        result = http1_body_peek(&body, &input, &piece, &trailers);
        used = arrived - input.length + piece.length;
        buffer_put(data, piece);
        if (piece.length)
            http1_body_consume(&body, piece.length);
        if (result == STATUS_WAITING && arrived < all.length)
            arrived = size_min(arrived + step, all.length);
        else if (result)
            return false;
    }
    http1_write_fields(&trailers, data);
    return true;
}

void fuzz_http1(slice input) {
    size_t step = fuzz_take_step(&input);
    CLEANUP(buffer_free)
    buffer head = {0}, data = {0}, split_head = {0}, split_data = {0}, again = {0}, unused = {0};
    bool is_whole = read_message(input, input.length, &head, &data);
    REQUIRE(is_whole == read_message(input, step, &split_head, &split_data));
    REQUIRE(slice_equal(buffer_view(&head), buffer_view(&split_head)));
    REQUIRE(!is_whole || slice_equal(buffer_view(&data), buffer_view(&split_data)));
    read_message(buffer_view(&head), buffer_length(&head), &again, &unused);
    REQUIRE(slice_equal(buffer_view(&head), buffer_view(&again)));
}
