#include "config/system_files.h"

#include "base/os/process.h"

#include <openssl/x509.h>

static void put_server(const endpoint *server, buffer *out) {
    buffer_printf(out, "%s%s", buffer_length(out) ? "," : "", endpoint_format(server).text);
}

void system_dns_servers(const policy_settings *chosen, buffer *out) {
    for (size_t i = 0; i < chosen->dns_count; i++)
        put_server(&chosen->dns[i], out);
    CLEANUP(buffer_free) buffer file = {0};
    if (!chosen->dns_count && file_read(SYSTEM_RESOLVER, &file))
        buffer_clear(&file);
    for (slice lines = buffer_view(&file); lines.length;) {
        slice line = slice_cut(&lines, '\n');
        line = slice_cut(&line, '\r');
        endpoint server = {.port = 53};
        if (slice_is(slice_next_word(&line), "nameserver") &&
            address_parse(slice_next_word(&line), &server.address))
            put_server(&server, out);
    }
    if (!buffer_length(out))
        buffer_put_text(out, "127.0.0.1:53"); // as libc does
}

status system_roots(agent_reach reach, buffer *out) {
    const char *chosen = getenv("SSL_CERT_FILE");
    if (chosen && *chosen)
        return agent_path_read(reach, chosen, LINKS_WITHIN, out);
    const char *usual[] = {X509_get_default_cert_file(), "/etc/ssl/certs/ca-certificates.crt",
                           "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/ca-bundle.pem"};
    for (size_t i = 0; i < COUNT(usual); i++) {
        status result = file_read(usual[i], out);
        if (result != STATUS_NOT_FOUND)
            return result;
    }
    file_path folder, carried;
    if (process_find_archive_folder(&folder) == STATUS_OK) {
        TRY(file_path_format(&carried, "%s/roots.pem", folder.text));
        return file_read(carried.text, out);
    }
    return failure(STATUS_NOT_FOUND,
                   "this system has no root certificates; install the package ca-certificates");
}
