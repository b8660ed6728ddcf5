#include "cli/run/from_inside.h"

#include "audit/audit_format.h"
#include "proxy/channel/inside.h"
#include "run/mounts/file_map.h"

#include <unistd.h>

bool from_inside_a_run(void) {
    return access(FILE_MAP_PATH, F_OK) == 0;
}

status from_inside_refuse(const char *what) {
    return from_inside_a_run() ? failure(STATUS_INVALID, "%s; run this outside `stile run`", what)
                               : STATUS_OK;
}

status from_inside_fetch(const char *page, buffer *out) {
    socket_address address;
    socklen_t length = endpoint_to_socket(&(endpoint){address_loopback(true), INSIDE_PROXY_PORT}, &address);
    CLEANUP(descriptor_close) int connection = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connection < 0 || connect(connection, &address.any, length) < 0)
        return failure_errno("cannot reach this run's proxy");
    CLEANUP(buffer_free) buffer request = {0}, response = {0};
    buffer_printf(&request, "GET %s HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n", page);
    TRY(descriptor_write_all(connection, buffer_view(&request)));
    TRY(descriptor_read_all(connection, &response));
    slice rest = buffer_view(&response);
    if (!slice_starts_with(rest, SLICE("HTTP/1.1 200 ")))
        return failure(STATUS_SYSTEM, "this run's proxy would not say; ask the owner to run this outside");
    slice_take(&rest, slice_find(rest, SLICE("\r\n\r\n")));
    buffer_put(out, slice_after(rest, 4));
    return buffer_status(out);
}

status from_inside_list_refusals(buffer *out) {
    CLEANUP(buffer_free) buffer packed = {0};
    TRY(from_inside_fetch("/denied", &packed));
    const char *session = getenv("STILE_SESSION");
    uint64_t sequence = 0;
    for (unpacker records = {.rest = buffer_view(&packed)}; records.rest.length && !records.failed;) {
        traffic record;
        TRY(traffic_unpack(&records, &record));
        audit_put_head(++sequence, record.started + record.duration, session ? session : "",
                       audit_traffic_event(&record), out);
        audit_put_traffic(&record, out);
        audit_put_blank_link(out);
    }
    return buffer_status(out);
}
