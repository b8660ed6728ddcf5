#include "proxy/wire/http2_head.h"

#include "base/ascii.h"

enum { FIELD_OVERHEAD = 32 }; // as SETTINGS_MAX_HEADER_LIST_SIZE counts

// HTTP/2 has no reason phrase. HTTP/1 allows an empty one, but some clients then miss the status.
static slice phrase_for(unsigned code) {
    static const char *const classes[] = {"Informational", "OK", "Redirection", "Client Error",
                                          "Server Error"};
    return slice_of(classes[size_min(code / 100, COUNT(classes)) - 1]);
}

static status add_pseudo_field(http_head *head, slice name, slice value) {
    if (slice_is(name, ":status")) {
        uint64_t code = 0;
        if (!slice_to_number(value, 999, &code) || code < 100)
            return failure(STATUS_INVALID, "the status is not a number from 100 to 999");
        head->status = (unsigned)code;
        head->reason = phrase_for(head->status);
        return STATUS_OK;
    }
    slice *member = slice_is(name, ":method")      ? &head->method
                    : slice_is(name, ":scheme")    ? &head->scheme
                    : slice_is(name, ":authority") ? &head->authority
                    : slice_is(name, ":path")      ? &head->path
                                                   : NULL;
    return member ? arena_copy(&head->memory, value, member)
                  : failure(STATUS_INVALID, "a pseudo-field is unknown");
}

status http2_arrival_add(http2_arrival *self, slice name, slice value, bool sensitive) {
    self->size += name.length + value.length + FIELD_OVERHEAD;
    if (self->size > HTTP_HEAD_MAX)
        return failure(STATUS_TOO_LARGE, "the head is larger than %d KiB", HTTP_HEAD_MAX >> 10);
    if (slice_starts_with(name, SLICE(":")))
        return add_pseudo_field(&self->head, name, value);
    if (slice_is(name, "cookie")) { // RFC 9113, 8.2.3: split cookies are joined again
        buffer_put_text(&self->cookies, buffer_length(&self->cookies) ? "; " : "");
        buffer_put(&self->cookies, slice_trim(value));
        return buffer_status(&self->cookies);
    }
    if (slice_is(name, "host")) {
        if (self->head.host.data)
            return failure(STATUS_INVALID, "there is more than one Host field");
        return arena_copy(&self->head.memory, value, &self->head.host);
    }
    TRY(http_head_add(&self->head, name, slice_trim(value)));
    self->head.fields[self->head.field_count - 1].sensitive = sensitive;
    return STATUS_OK;
}

// The request may be forwarded in HTTP/1, where a space or a line end in its method or path would split it
// into two requests.
static status check_request(const http_head *head) {
    if (!slice_all(head->method, ascii_is_token))
        return failure(STATUS_INVALID, "the method is not a token");
    if (!slice_is(head->method, "CONNECT") && !http_is_path(head->method, head->path))
        return failure(STATUS_INVALID, "the path holds a space, a control character or a fragment");
    return STATUS_OK;
}

status http2_arrival_finish(http2_arrival *self, bool more, http_head *out) {
    http_head *head = &self->head;
    head->version = HTTP_2;
    head->has_body = more;
    if (buffer_length(&self->cookies))
        TRY(http_head_add(head, SLICE("cookie"), buffer_view(&self->cookies)));
    TRY(http_head_lift_connection_fields(head));
    if (head->method.length)
        TRY(check_request(head));
    *out = http_head_take(head);
    http2_arrival_free(self);
    return STATUS_OK;
}

void http2_arrival_free(http2_arrival *self) {
    http_head_free(&self->head);
    buffer_free(&self->cookies);
    self->size = 0;
}

// nghttp2 copies both, and puts the name in lower case.
static void add(http2_fields *self, slice name, slice value, bool sensitive) {
    self->items[self->count++] =
        (nghttp2_nv){(uint8_t *)name.data, (uint8_t *)value.data, name.length, value.length,
                     sensitive ? NGHTTP2_NV_FLAG_NO_INDEX : NGHTTP2_NV_FLAG_NONE};
}

void http2_fields_of(const http_head *head, http2_fields *out) {
    out->count = 0;
    if (head->status) {
        text_format(out->status, sizeof out->status, "%u", head->status);
        add(out, SLICE(":status"), slice_of(out->status), false);
    } else if (head->method.length) {
        add(out, SLICE(":method"), head->method, false);
        add(out, SLICE(":scheme"), head->scheme, false);
        add(out, SLICE(":authority"), head->authority, false);
        add(out, SLICE(":path"), head->path, head->path_is_sensitive);
        if (head->takes_trailers)
            add(out, SLICE("te"), SLICE("trailers"), false);
    }
    // RFC 9110, 8.6: trailers have no length, and nor has a response that can never have a body.
    if (head->length != HTTP_NO_LENGTH &&
        (head->method.length || (head->status >= 200 && head->status != 204))) {
        text_format(out->length, sizeof out->length, "%llu", (unsigned long long)head->length);
        add(out, SLICE("content-length"), slice_of(out->length), false);
    }
    for (size_t i = 0; i < head->field_count; i++)
        add(out, head->fields[i].name, head->fields[i].value, head->fields[i].sensitive);
}
