#include "cli/clients/trust_bundle.h"

#include "base/encoding.h"
#include "base/os/terminal.h"
#include "base/table.h"
#include "cli/clients/java_settings.h"
#include "config/system_files.h"

#include <openssl/sha.h>

#define BEGIN SLICE("-----BEGIN CERTIFICATE-----")
#define END SLICE("-----END CERTIFICATE-----")

enum { TAIL_LENGTH = 96 };

// Each certificate once, and nothing else: a file of the user's may hold a private key too.
static status copy_certificates(slice pem, buffer *out) {
    CLEANUP(table_free) table seen = {0};
    for (;;) {
        pem = slice_after(pem, slice_find(pem, BEGIN));
        size_t end = slice_find(pem, END);
        if (end == SLICE_NOWHERE)
            return buffer_status(out);
        slice certificate = slice_take(&pem, end + END.length);
        // The end of its signature is far quicker to hash than the whole.
        slice tail = slice_after(certificate, certificate.length - size_min(certificate.length, TAIL_LENGTH));
        const char *earlier = table_get(&seen, tail);
        if (earlier && slice_starts_with((slice){earlier, (size_t)(pem.data - earlier)}, certificate))
            continue;
        TRY(table_put(&seen, tail, (void *)certificate.data));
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
static status name_file(const home *where, slice contents, const char *extension, file_path *out) {
    uint8_t digest[SHA256_DIGEST_LENGTH];
    if (!SHA256((const uint8_t *)contents.data, contents.length, digest))
        return failure(STATUS_SYSTEM, "OpenSSL cannot compute SHA-256; check its configuration");
    CLEANUP(buffer_free) buffer name = {0};
    hex_encode(slice_bytes(digest, 8), &name);
    TRY(buffer_status(&name));
    return file_path_format(out, "%s/trust/%s.%s", where->state.text, buffer_text(&name), extension);
}

static status keep_file(const home *where, slice contents, const char *extension, mode_t mode,
                        file_path *out) {
    TRY(name_file(where, contents, extension, out));
    CLEANUP(buffer_free) buffer existing = {0};
    if (file_read(out->text, &existing) == STATUS_OK && slice_equal(buffer_view(&existing), contents))
        return STATUS_OK;
    return file_replace(out->text, contents, mode);
}

// Named after its source, and made once: OpenSSL is slow to parse so many certificates.
static status write_java_store(slice pem, const file_path *source, file_path *out) {
    TRY(file_path_format(out, "%.*sp12", (int)(strlen(source->text) - strlen("pem")), source->text));
    if (file_stamp(out->text))
        return STATUS_OK;
    CLEANUP(buffer_free) buffer store = {0};
    TRY(java_trust_store(pem, &store));
    return file_replace(out->text, buffer_view(&store), 0644);
}

// Built with GnuTLS, wget and apt read no variable for their roots, but each reads one that names settings.
typedef struct {
    const char *tool, *variable, *extension;
    const char *usual;                // the file that the variable replaces, or NULL
    const char *key, *before, *after; // of the line that names the roots
} settings_form;

static const settings_form wget_form = {"wget",           "SYSTEM_WGETRC", "wgetrc", "/etc/wgetrc",
                                        "ca_certificate", " = ",           ""};
static const settings_form apt_form = {"apt", "APT_CONFIG", "apt", NULL, "Acquire::https::CaInfo",
                                       " \"", "\";"};

// The settings that it copies may hold a password.
static status write_settings(const home *where, const settings_form *form, const file_path *pem,
                             file_path *out) {
    const char *path = getenv(form->variable);
    CLEANUP(buffer_free) buffer before = {0}, settings = {0};
    status result = path && *path ? agent_path_read((agent_reach){where, NULL}, path, LINKS_REFUSED, &before)
                    : form->usual ? file_read(form->usual, &before)
                                  : STATUS_OK;
    if (result && result != STATUS_NOT_FOUND)
        terminal_notice("%s's system-wide settings are left out: %s", form->tool, status_message());
    for (slice rest = buffer_view(&before); rest.length;) {
        slice line = slice_trim(slice_cut(&rest, '\n'));
        if (line.length && !slice_starts_with(line, slice_of(form->key)))
            buffer_printf(&settings, "%.*s\n", SLICE_ARGS(line));
    }
    buffer_printf(&settings, "%s%s%s%s\n", form->key, form->before, pem->text, form->after);
    TRY(buffer_status(&settings));
    return keep_file(where, buffer_view(&settings), form->extension, 0600, out);
}

status trust_bundle_write_for_apt(const home *where, const trust_bundle *bundle, file_path *out) {
    return write_settings(where, &apt_form, &bundle->pem, out);
}

status trust_bundle_write(const home *where, const char *ca_certificate, const char *const *variables,
                          size_t count, trust_bundle *out) {
    CLEANUP(buffer_free) buffer all = {0}, bundle = {0};
    if (system_roots((agent_reach){where, NULL}, &all))
        terminal_notice("%s", status_message());
    for (size_t i = 0; i < count; i++) {
        const char *path = getenv(variables[i]);
        if (path && *path && !named_earlier(variables, i) &&
            agent_path_read((agent_reach){where, NULL}, path, LINKS_WITHIN, &all))
            terminal_notice("%s is left out of the trust bundle: %s", variables[i], status_message());
    }
    buffer_put_text(&all, ca_certificate);
    TRY(buffer_status(&all));
    TRY(copy_certificates(buffer_view(&all), &bundle));
    TRY(keep_file(where, buffer_view(&bundle), "pem", 0644, &out->pem));
    TRY(write_java_store(buffer_view(&bundle), &out->pem, &out->java_store));
    return write_settings(where, &wget_form, &out->pem, &out->wget_settings);
}
