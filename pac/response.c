#include "pac/response.h"

#include "base/names/host.h"
#include "base/os/text_file.h"
#include "pac/job.h"
#include "proxy/wire/http1_body.h"

#include <openssl/http.h>

status pac_failure_unfetched(const char *cause) {
    return failure(STATUS_SYSTEM, "it could not be fetched (%s)", cause ? cause : "no answer");
}

static status failure_malformed(void) {
    return failure(STATUS_INVALID, "its URL is malformed");
}

static status pack_location(const pac_location *self, buffer *out) {
    pack_number(out, 1, self->is_secure);
    pack_text(out, self->host);
    pack_text(out, self->port);
    pack_text(out, self->target);
    return buffer_status(out);
}

static void free_text(char **text) {
    OPENSSL_free(*text);
}

status pac_location_pack(const pac_location *from, slice url, buffer *out) {
    OWNED(free) char *text = text_copy(url);
    if (text && from && text[0] == '/' && text[1] != '/')
        return pack_location(&(pac_location){from->is_secure, from->host, from->port, text}, out);
    int is_secure = 0;
    CLEANUP(free_text) char *name = NULL, *port = NULL, *path = NULL, *query = NULL;
    if (!text || !slice_contains(url, ':') ||
        !OSSL_HTTP_parse_url(text, &is_secure, NULL, &name, &port, NULL, &path, &query, NULL))
        return failure_malformed();
    CLEANUP(buffer_free) buffer whole = {0};
    buffer_printf(&whole, "%s%s%s", path, query && *query ? "?" : "", query ? query : "");
    TRY(buffer_status(&whole));
    return pack_location(&(pac_location){is_secure, name, port, buffer_text(&whole)}, out);
}

status pac_location_unpack(slice packed, pac_location *out) {
    unpacker fields = {.rest = packed};
    out->is_secure = unpack_number(&fields, 1);
    out->host = unpack_text(&fields);
    out->port = unpack_text(&fields);
    out->target = unpack_text(&fields);
    char server[sizeof(authority_text)];
    if (!unpack_is_done(&fields) || !text_format(server, sizeof server, "%s:%s", out->host, out->port) ||
        authority_parse(slice_of(server), 0, &(authority){0}) || !http_is_text(slice_of(out->target)) ||
        strpbrk(out->target, " \t"))
        return failure_malformed();
    return STATUS_OK;
}

static status read_head(slice *answer, http_head *out) {
    size_t scanned = 0;
    slice section;
    TRY(http1_find_section(*answer, &scanned, &section));
    slice_take(answer, section.length);
    return http1_read_response(section, SLICE("GET"), out);
}

static status read_script(slice answer, bool ended_in_order, http_head *head, buffer *out) {
    CLEANUP(buffer_free) buffer saved = {.ceiling = PAC_SIZE_MAX};
    http1_body body = http1_body_start(http1_framing_of(head), head->length);
    status result;
    for (slice data; (result = http1_body_peek(&body, &answer, &data, head)) == STATUS_OK && data.length;) {
        buffer_put(&saved, slice_take(&answer, data.length));
        http1_body_consume(&body, data.length);
    }
    TRY(buffer_status(&saved));
    if (body.framing == HTTP1_UNTIL_CLOSE && !ended_in_order)
        return pac_failure_unfetched(
            "it may have been cut short: it has no length, and its connection broke off. Have "
            "the server send Content-Length, or name a copy in a file");
    if ((result && body.framing != HTTP1_UNTIL_CLOSE) || !buffer_length(&saved))
        return pac_failure_unfetched("it was cut short");
    return text_file_decode(buffer_view(&saved), out, NULL);
}

status pac_response_read(const pac_location *from, slice received, bool ended_in_order, buffer *out) {
    CLEANUP(http_head_free) http_head head = HTTP_HEAD_EMPTY;
    if (read_head(&received, &head))
        return pac_failure_unfetched("the answer is not HTTP");
    pack_number(out, 1, head.status == 200 ? PAC_RESPONSE_SCRIPT : PAC_RESPONSE_REDIRECT);
    if (head.status == 200)
        return read_script(received, ended_in_order, &head, out);
    const http_field *onward = http_head_find(&head, "Location");
    if (head.status / 100 != 3 || !onward)
        return failure(STATUS_SYSTEM, "it could not be fetched (the server answered %u)", head.status);
    return pac_location_pack(from, onward->value, out);
}
