#include "cli/trust_bundle.h"

#include "base/encoding.h"
#include "base/table.h"
#include "base/terminal.h"
#include "proxy/keeper/system_files.h"

#include <openssl/sha.h>

#define BEGIN SLICE("-----BEGIN CERTIFICATE-----")
#define END SLICE("-----END CERTIFICATE-----")

// Each certificate once, and nothing else: a file of the user's may hold a private key too.
static status copy_certificates(slice pem, buffer *out) {
    CLEANUP(table_free) table seen = {0};
    for (;;) {
        pem = slice_after(pem, slice_find(pem, BEGIN));
        size_t end = slice_find(pem, END);
        if (end == SLICE_NOWHERE)
            return buffer_status(out);
        slice certificate = slice_take(&pem, end + END.length);
        if (table_get(&seen, certificate))
            continue;
        TRY(table_put(&seen, certificate, out));
        buffer_put(out, certificate);
        buffer_put_byte(out, '\n');
    }
}

static bool named_earlier(const char *const *variables, size_t index) {
    for (size_t i = 0; i < index; i++)
        if (slice_is(slice_of(getenv(variables[i])), getenv(variables[index])))
            return true;
    return false;
}

// Named after its contents, so that a shell with other roots does not change the file under a running agent.
static status name_bundle(const home *where, slice contents, file_path *out) {
    uint8_t digest[SHA256_DIGEST_LENGTH];
    if (!SHA256((const uint8_t *)contents.data, contents.length, digest))
        return failure(STATUS_SYSTEM, "OpenSSL cannot compute SHA-256; check its configuration");
    CLEANUP(buffer_free) buffer name = {0};
    hex_encode(slice_bytes(digest, 8), &name);
    TRY(buffer_status(&name));
    return file_path_format(out, "%s/trust/%s.pem", where->state.text, buffer_text(&name));
}

status trust_bundle_write(const home *where, const char *ca_certificate, const char *const *variables,
                          size_t count, file_path *out) {
    CLEANUP(buffer_free) buffer all = {0}, bundle = {0}, existing = {0};
    if (system_roots(&all))
        terminal_notice("%s", status_message());
    for (size_t i = 0; i < count; i++) {
        const char *path = getenv(variables[i]);
        if (path && *path && !named_earlier(variables, i) && file_read(path, &all))
            terminal_notice("%s is left out of the trust bundle: %s", variables[i], status_message());
    }
    buffer_put_text(&all, ca_certificate);
    TRY(buffer_status(&all));
    TRY(copy_certificates(buffer_view(&all), &bundle));
    TRY(name_bundle(where, buffer_view(&bundle), out));
    if (file_read(out->text, &existing) == STATUS_OK &&
        slice_equal(buffer_view(&existing), buffer_view(&bundle)))
        return STATUS_OK;
    return file_replace(out->text, buffer_view(&bundle), 0644);
}
