#include "proxy/wire/http1_head.h"

#include "base/ascii.h"

status http1_find_section(slice input, size_t *scanned, slice *section) {
    slice window = slice_head(input, HTTP_HEAD_MAX);
    for (;;) {
        size_t distance = slice_find_byte(slice_after(window, *scanned), '\n');
        if (distance == SLICE_NOWHERE)
            break;
        size_t at = *scanned + distance;
        // RFC 9112, 2.2 lets a reader take a bare LF as a line end. It is refused here, since a reader that
        // does and one that does not would see different fields.
        if (at == 0 || window.data[at - 1] != '\r')
            return failure(STATUS_INVALID, "a line ends in a bare LF");
        if (at == 1 || window.data[at - 2] == '\n') {
            *section = slice_head(window, at + 1);
            *scanned = 0;
            return STATUS_OK;
        }
        *scanned = at + 1;
    }
    *scanned = window.length;
    if (window.length == HTTP_HEAD_MAX)
        return failure(STATUS_TOO_LARGE, "the head is larger than %d KiB", HTTP_HEAD_MAX >> 10);
    return STATUS_WAITING;
}

static slice take_line(slice *section) {
    slice line = slice_cut(section, '\n');
    return slice_head(line, line.length - slice_ends_with(line, SLICE("\r")));
}

// A space before the colon (RFC 9112, 5.1) fails as a bad name, and a bare CR (2.2) as a bad value.
static status read_fields(slice section, http_head *out) {
    for (slice line = take_line(&section); line.length; line = take_line(&section)) {
        if (ascii_is_blank(line.data[0])) // obsolete line folding: RFC 9112, 5.2
            return failure(STATUS_INVALID, "a field is folded over two lines");
        if (!slice_contains(line, ':'))
            return failure(STATUS_INVALID, "a field has no colon");
        slice name = slice_cut(&line, ':');
        TRY(http_head_add(out, name, slice_trim(line)));
    }
    return STATUS_OK;
}

static status read_version(slice text, http_head *out) {
    if (!slice_is(text, "HTTP/1.1") && !slice_is(text, "HTTP/1.0"))
        return failure(STATUS_INVALID, "the first line is not HTTP/1.1 or HTTP/1.0");
    out->version = slice_is(text, "HTTP/1.0") ? HTTP_1_0 : HTTP_1_1;
    return STATUS_OK;
}

// The one field of this name, or NULL.
static status find_single(const http_head *head, const char *name, const http_field **out) {
    *out = http_head_find(head, name);
    for (const http_field *other = *out; other && ++other < head->fields + head->field_count;)
        if (slice_equal_any_case(other->name, (*out)->name))
            return failure(STATUS_INVALID, "there is more than one %s field", name);
    return STATUS_OK;
}

// Works out from Transfer-Encoding and Content-Length how the body is framed (RFC 9112, 6.1 and 6.3).
static status read_framing(http_head *head, bool *chunked) {
    const http_field *coding = NULL;
    TRY(find_single(head, "Transfer-Encoding", &coding));
    *chunked = coding != NULL;
    if (coding && (!slice_is_any_case(coding->value, "chunked") || head->version == HTTP_1_0))
        return failure(STATUS_INVALID, "the only Transfer-Encoding taken is \"chunked\", in HTTP/1.1");
    TRY(http_head_lift_connection_fields(head));
    if (*chunked && head->length != HTTP_NO_LENGTH)
        return failure(STATUS_INVALID, "both Content-Length and Transfer-Encoding are present");
    return STATUS_OK;
}

// Reads a target in absolute form, as sent to a proxy (RFC 9112, 3.2.2).
static status read_absolute_target(slice target, http_head *out) {
    slice scheme = slice_cut(&target, ':');
    if (!slice_skip(&target, SLICE("//")) ||
        !(slice_is_any_case(scheme, "http") || slice_is_any_case(scheme, "https")))
        return failure(STATUS_INVALID, "the target is neither a path nor an http or https URL");
    out->scheme = scheme.length == 4 ? SLICE("http") : SLICE("https");
    slice name = slice_take(&target, size_min(slice_find_byte(target, '/'), slice_find_byte(target, '?')));
    TRY(arena_copy(&out->memory, name, &out->authority));
    CLEANUP(buffer_free) buffer path = {0};
    if (!slice_starts_with(target, SLICE("/")))
        // An empty path means "*" for OPTIONS (RFC 9112, 3.2.4).
        buffer_put_byte(&path, !target.length && slice_is(out->method, "OPTIONS") ? '*' : '/');
    buffer_put(&path, target);
    TRY(buffer_status(&path));
    return arena_copy(&out->memory, buffer_view(&path), &out->path);
}

static status read_target(slice target, http_head *out) {
    if (slice_is(out->method, "CONNECT"))
        return arena_copy(&out->memory, target, &out->authority);
    if (slice_starts_with(target, SLICE("/")) || slice_is(target, "*"))
        TRY(arena_copy(&out->memory, target, &out->path));
    else
        TRY(read_absolute_target(target, out));
    if (!http_is_path(out->method, out->path))
        return failure(STATUS_INVALID, "the path holds a control character or a fragment");
    return STATUS_OK;
}

// Reads the Host field (RFC 9112, 3.2). A CONNECT need not have one, since some clients leave it out.
static status read_host(http_head *out) {
    const http_field *field = NULL;
    TRY(find_single(out, "Host", &field));
    if (!field && out->version == HTTP_1_1 && out->path.length)
        return failure(STATUS_INVALID, "there is no Host field");
    if (field)
        out->host = field->value;
    return STATUS_OK;
}

status http1_read_request(slice section, http_head *out) {
    slice line = take_line(&section);
    slice method = slice_cut(&line, ' ');
    slice target = slice_cut(&line, ' ');
    if (!method.length || !slice_all(method, ascii_is_token))
        return failure(STATUS_INVALID, "the first line has no valid method");
    TRY(read_version(line, out));
    TRY(arena_copy(&out->memory, method, &out->method));
    TRY(read_target(target, out));
    TRY(read_fields(section, out));
    TRY(read_host(out));
    bool chunked = false;
    TRY(read_framing(out, &chunked));
    out->has_body = chunked || (out->length != HTTP_NO_LENGTH && out->length > 0);
    return STATUS_OK;
}

status http1_read_response(slice section, slice request_method, http_head *out) {
    slice line = take_line(&section);
    TRY(read_version(slice_cut(&line, ' '), out));
    slice digits = slice_cut(&line, ' ');
    uint64_t code = 0;
    if (digits.length != 3 || !slice_to_number(digits, 999, &code) || code < 100 || !http_is_text(line))
        return failure(STATUS_INVALID, "the status line is malformed");
    out->status = (unsigned)code;
    TRY(arena_copy(&out->memory, line, &out->reason));
    TRY(read_fields(section, out));
    if (code / 100 == 2 && slice_is(request_method, "CONNECT"))
        return STATUS_OK; // RFC 9112, 6.3: a tunnel follows, whatever the fields say
    bool chunked = false;
    TRY(read_framing(out, &chunked));
    if (code < 200 || code == 204)
        out->length = HTTP_NO_LENGTH; // RFC 9110, 8.6: it must not be passed on
    out->has_body = http_response_has_body(request_method, out->status) && out->length != 0;
    out->ends_at_close = out->has_body && !chunked && out->length == HTTP_NO_LENGTH;
    out->closes |= out->ends_at_close;
    return STATUS_OK;
}

status http1_read_trailers(slice section, http_head *out) {
    TRY(read_fields(section, out));
    return http_head_lift_connection_fields(out);
}

// Reads `timeout=` from the Keep-Alive field (RFC 2068, 19.7.1.1).
uint64_t http1_keep_alive_seconds(const http_head *response) {
    for (slice items = response->keep_alive; items.length;) {
        slice value = slice_cut(&items, ','), name = slice_trim(slice_cut(&value, '='));
        uint64_t seconds = 0;
        if (slice_is_any_case(name, "timeout") && slice_to_number(slice_trim(value), UINT32_MAX, &seconds))
            return seconds;
    }
    return UINT32_MAX;
}

http1_framing http1_framing_of(const http_head *head) {
    if (!head->has_body)
        return HTTP1_NO_BODY;
    if (head->length != HTTP_NO_LENGTH)
        return HTTP1_SIZED;
    return head->ends_at_close ? HTTP1_UNTIL_CLOSE : HTTP1_CHUNKED;
}

static void write_field(slice name, slice value, buffer *out) {
    buffer_put(out, name);
    buffer_put(out, SLICE(": "));
    buffer_put(out, value);
    buffer_put(out, SLICE("\r\n"));
}

static void write_first_line(const http_head *head, buffer *out) {
    if (head->status) {
        buffer_put(out, SLICE("HTTP/1.1 "));
        buffer_put_number(out, head->status);
        buffer_put_byte(out, ' ');
        buffer_put(out, head->reason);
        buffer_put(out, SLICE("\r\n"));
        return;
    }
    buffer_put(out, head->method);
    buffer_put_byte(out, ' ');
    buffer_put(out, head->path);
    buffer_put(out, SLICE(" HTTP/1.1\r\n"));
    write_field(SLICE("Host"), head->authority, out);
}

static void write_framing(const http_head *head, http1_framing framing, buffer *out) {
    // Servers answer 411 to these methods without a length (RFC 9110, 8.6), and HTTP/2 clients send none.
    bool needs_length = framing == HTTP1_SIZED || slice_list_has(SLICE("POST,PUT,PATCH"), head->method);
    if (framing == HTTP1_CHUNKED) {
        buffer_put(out, SLICE("Transfer-Encoding: chunked\r\n"));
    } else if (head->length != HTTP_NO_LENGTH || needs_length) {
        buffer_put(out, SLICE("Content-Length: "));
        buffer_put_number(out, head->length == HTTP_NO_LENGTH ? 0 : head->length);
        buffer_put(out, SLICE("\r\n"));
    }
}

void http1_write_head(const http_head *head, http1_framing framing, const char *connection, buffer *out) {
    write_first_line(head, out);
    write_framing(head, framing, out);
    if (connection)
        write_field(SLICE("Connection"), slice_of(connection), out);
    if (head->upgrade.length) {
        write_field(SLICE("Connection"), SLICE("Upgrade"), out);
        write_field(SLICE("Upgrade"), head->upgrade, out);
    }
    if (head->takes_trailers && !head->status)
        buffer_put(out, SLICE("Connection: TE\r\nTE: trailers\r\n"));
    http1_write_fields(head, out);
}

void http1_write_fields(const http_head *head, buffer *out) {
    for (size_t i = 0; i < head->field_count; i++)
        write_field(head->fields[i].name, head->fields[i].value, out);
    buffer_put(out, SLICE("\r\n"));
}
