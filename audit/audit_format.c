#include "audit/audit_format.h"

#include "base/encoding.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>

#define LINK_OPENS ",\"mac\":\""
#define LINK_CLOSES "\"}"
#define BLANK_LINK LINK_OPENS "--------------------------------" LINK_CLOSES

enum { ENDING_SIZE = sizeof(LINK_OPENS LINK_CLOSES) - 1 + (size_t)AUDIT_LINK_SIZE * 2 };
_Static_assert(sizeof BLANK_LINK - 1 == ENDING_SIZE, "a link is written over its blank");

status audit_path(const char *folder, const char *session, uint64_t part, file_path *out) {
    return file_path_format(out, "%s/%s.%04llu.jsonl", folder, session, (unsigned long long)part);
}

bool audit_read_file_name(slice name, slice *session, uint64_t *part) {
    *session = slice_cut(&name, '.');
    return slice_to_number(slice_cut(&name, '.'), 1000000, part) && slice_is(name, "jsonl");
}

static bool is_plain(char c) {
    return c >= ' ' && c < 0x7f && c != '"' && c != '\\';
}

// Writes a JSON string. A byte that is not plain ASCII is escaped as the code point of the same number, so
// the line is ASCII whatever the worker sent.
static void put_string(slice text, buffer *out) {
    buffer_put_byte(out, '"');
    while (text.length) {
        size_t plain = 0;
        while (plain < text.length && is_plain(text.data[plain]))
            plain++;
        buffer_put(out, slice_take(&text, plain));
        if (text.length) {
            buffer_put(out, SLICE("\\u00"));
            hex_encode(slice_take(&text, 1), out);
        }
    }
    buffer_put_byte(out, '"');
}

#define NAME(name) SLICE(",\"" name "\":")

static void put_text(slice name, slice text, buffer *out) {
    buffer_put(out, name);
    put_string(text, out);
}

static void put_text_if_any(slice name, slice text, buffer *out) {
    if (text.length)
        put_text(name, text, out);
}

static void put_number(slice name, uint64_t number, buffer *out) {
    buffer_put(out, name);
    buffer_put_number(out, number);
}

static void put_list(slice name, slice names, char separator, buffer *out) {
    buffer_put(out, name);
    buffer_put_byte(out, '[');
    while (names.length) {
        put_string(slice_cut(&names, separator), out);
        buffer_put(out, names.length ? SLICE(",") : SLICE(""));
    }
    buffer_put_byte(out, ']');
}

void audit_put_head(uint64_t sequence, milliseconds time, const char *session, const char *event,
                    buffer *out) {
    put_number(SLICE("{\"v\":"), AUDIT_VERSION, out);
    put_number(NAME("seq"), sequence, out);
    buffer_put(out, SLICE(",\"time\":\""));
    clock_format_time(time, true, out);
    buffer_put_byte(out, '"');
    put_text(NAME("session"), slice_of(session), out);
    put_text(NAME("event"), slice_of(event), out);
}

void audit_put_fields(const json_t *fields, buffer *out) {
    CLEANUP(buffer_free) buffer object = {.ceiling = AUDIT_LINE_MAX / 2};
    if (json_write(fields, &object) || buffer_length(&object) <= 2)
        return;
    buffer_put_byte(out, ',');
    buffer_put(out, slice_after(slice_head(buffer_view(&object), buffer_length(&object) - 1), 1));
}

void audit_put_blank_link(buffer *out) {
    buffer_put(out, SLICE(BLANK_LINK "\n"));
}

bool audit_awaits_seal(slice line) {
    slice event = slice_after(line, slice_find(line, NAME("event")));
    return slice_ends_with(line, SLICE(BLANK_LINK)) &&
           (slice_starts_with(event, SLICE(",\"event\":\"rule_")) ||
            slice_starts_with(event, SLICE(",\"event\":\"changes_")));
}

slice audit_text(slice line) {
    return slice_head(line, line.length - size_min(line.length, ENDING_SIZE));
}

uint64_t audit_sequence(slice line) {
    uint64_t sequence = 0;
    slice_cut(&line, ',');
    return slice_skip(&line, SLICE("\"seq\":")) &&
                   slice_to_number(slice_cut(&line, ','), INT64_MAX, &sequence)
               ? sequence
               : 0;
}

const char *audit_traffic_event(const traffic *record) {
    static const char *const events[TRAFFIC_KINDS] = {"tunnel", "request", "connection", "signature"};
    return events[record->kind];
}

void audit_put_traffic(const traffic *record, buffer *out) {
    put_number(NAME("id"), record->id, out);
    if (record->open)
        buffer_put(out, SLICE(",\"open\":true"));
    put_text(NAME("verdict"), record->allowed ? SLICE("allow") : SLICE("deny"), out);
    put_text(NAME("client"), record->client, out);
    put_text(NAME("host"), record->host, out);
    put_number(NAME("port"), record->port, out);
    put_text_if_any(NAME("address"), record->address, out);
    put_text(NAME("reason"), record->reason, out);
    put_text_if_any(NAME("detail"), record->detail, out);
    put_text_if_any(NAME("fix"), record->fix, out);
    put_text_if_any(NAME("lasting_fix"), record->lasting_fix, out);
    put_text(NAME("rule"), record->rule, out);
    put_text_if_any(NAME("source"), record->source, out);
    if (record->quiet)
        buffer_put(out, SLICE(",\"quiet\":true"));
    put_number(NAME("bytes_up"), record->bytes_up, out);
    put_number(NAME("bytes_down"), record->bytes_down, out);
    put_number(NAME("duration_ms"), (uint64_t)record->duration, out);
    if (record->kind == TRAFFIC_REQUEST) {
        put_text(NAME("method"), record->method, out);
        put_text(NAME("path"), record->path, out);
        put_number(NAME("status"), record->status, out);
    }
    if (record->kind == TRAFFIC_REQUEST || record->secrets.length)
        put_list(NAME("secrets"), record->secrets, ',', out);
    if (record->actions.length)
        put_list(NAME("actions"), record->actions, '\n', out);
    if (record->found.length)
        put_list(NAME("found"), record->found, ',', out);
    if (record->guarded.length)
        put_list(NAME("guarded"), record->guarded, ',', out);
}

struct audit_chain {
    EVP_MAC_CTX *mac;
    uint8_t link[EVP_MAX_MD_SIZE]; // of the last record; zeroes before the first
};

DEFINE_OWNED(EVP_MAC, EVP_MAC_free)

status audit_chain_new(const secret_value *key, audit_chain **out) {
    OWNED(audit_chain_free) audit_chain *self = calloc(1, sizeof *self);
    OWNED(EVP_MAC_free) EVP_MAC *hmac = EVP_MAC_fetch(NULL, "HMAC", NULL);
    char digest[] = "SHA256";
    OSSL_PARAM settings[] = {OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest, 0),
                             OSSL_PARAM_END};
    slice bytes = secret_value_expose(key);
    if (!self || !hmac || !(self->mac = EVP_MAC_CTX_new(hmac)) ||
        !EVP_MAC_init(self->mac, (const uint8_t *)bytes.data, bytes.length, settings))
        return failure(STATUS_SYSTEM, "OpenSSL cannot compute HMAC-SHA-256; check its configuration");
    *out = TAKE(self);
    return STATUS_OK;
}

static status put_link(audit_chain *self, slice text, buffer *out) {
    size_t length = 0;
    if (!EVP_MAC_init(self->mac, NULL, 0, NULL) || !EVP_MAC_update(self->mac, self->link, AUDIT_LINK_SIZE) ||
        !EVP_MAC_update(self->mac, (const uint8_t *)text.data, text.length) ||
        !EVP_MAC_final(self->mac, self->link, &length, sizeof self->link))
        return failure(STATUS_SYSTEM, "OpenSSL cannot compute HMAC-SHA-256");
    buffer_put(out, SLICE(LINK_OPENS));
    hex_encode(slice_bytes(self->link, AUDIT_LINK_SIZE), out);
    buffer_put(out, SLICE(LINK_CLOSES));
    return buffer_status(out);
}

status audit_chain_seal(audit_chain *self, buffer *out, size_t start) {
    TRY(put_link(self, slice_after(buffer_view(out), start), out));
    buffer_put_byte(out, '\n');
    return buffer_status(out);
}

bool audit_chain_check(audit_chain *self, slice line) {
    audit_chain next = *self;
    CLEANUP(buffer_free) buffer expected = {0};
    slice text = audit_text(line);
    if (!text.length || put_link(&next, text, &expected) ||
        CRYPTO_memcmp(buffer_view(&expected).data, line.data + text.length, ENDING_SIZE) != 0)
        return false;
    *self = next;
    return true;
}

bool audit_chain_resume(audit_chain *self, slice line) {
    CLEANUP(buffer_free) buffer link = {0};
    slice ending = slice_after(line, audit_text(line).length);
    if (!slice_skip(&ending, SLICE(LINK_OPENS)) || !hex_decode(slice_cut(&ending, '"'), &link) ||
        buffer_length(&link) != AUDIT_LINK_SIZE)
        return false;
    bytes_copy(self->link, sizeof self->link, buffer_view(&link));
    return true;
}

void audit_chain_free(audit_chain *self) {
    EVP_MAC_CTX_free(self->mac);
    free(self);
}
