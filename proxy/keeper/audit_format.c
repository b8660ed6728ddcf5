#include "proxy/keeper/audit_format.h"

#include "base/encoding.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>

#define LINK_OPENS ",\"mac\":\""
#define LINK_CLOSES "\"}"

static bool is_plain(char c) {
    return c >= ' ' && c < 0x7f && c != '"' && c != '\\';
}

// Each other byte is written as the character with its number, so the line is ASCII whatever the worker sent.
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

static void put_names(slice name, slice names, buffer *out) {
    buffer_put(out, name);
    buffer_put_byte(out, '[');
    while (names.length) {
        put_string(slice_cut(&names, ','), out);
        buffer_put(out, names.length ? SLICE(",") : SLICE(""));
    }
    buffer_put_byte(out, ']');
}

const char *audit_traffic_event(const traffic *record) {
    static const char *const events[TRAFFIC_KINDS] = {"tunnel", "request", "connection"};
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
    put_text(NAME("rule"), record->rule, out);
    put_text_if_any(NAME("source"), record->source, out);
    if (record->quiet)
        buffer_put(out, SLICE(",\"quiet\":true"));
    put_number(NAME("bytes_up"), record->bytes_up, out);
    put_number(NAME("bytes_down"), record->bytes_down, out);
    put_number(NAME("duration_ms"), (uint64_t)record->duration, out);
    if (record->kind != TRAFFIC_REQUEST)
        return;
    put_text(NAME("method"), record->method, out);
    put_text(NAME("path"), record->path, out);
    put_number(NAME("status"), record->status, out);
    put_names(NAME("secrets"), record->secrets, out);
    if (record->found.length)
        put_names(NAME("found"), record->found, out);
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
    size_t ending = sizeof(LINK_OPENS LINK_CLOSES) - 1 + (size_t)AUDIT_LINK_SIZE * 2;
    CLEANUP(buffer_free) buffer expected = {0};
    return line.length > ending &&
           put_link(self, slice_take(&line, line.length - ending), &expected) == STATUS_OK &&
           CRYPTO_memcmp(buffer_view(&expected).data, line.data, ending) == 0;
}

void audit_chain_free(audit_chain *self) {
    EVP_MAC_CTX_free(self->mac);
    free(self);
}
