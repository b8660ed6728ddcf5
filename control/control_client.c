#include "control/control_client.h"

#include "base/os/terminal.h"
#include "base/os/unix_socket.h"
#include "control/registry.h"

#include <sys/socket.h>
#include <sys/time.h>

enum { PATIENCE_SECONDS = 5 }; // a proxy may have been stopped with Ctrl-Z

status control_send(const json_t *proxy, const char *method, const char *route, const json_t *body,
                    int *descriptor) {
    CLEANUP(buffer_free) buffer content = {0}, request = {0};
    if (body)
        TRY(json_write(body, &content));
    // With HTTP/1.0 the response has no chunks, and ends with the connection.
    buffer_printf(&request, "%s %s HTTP/1.0\r\nContent-Length: %zu\r\n\r\n%s", method, route,
                  buffer_length(&content), buffer_text(&content));
    TRY(buffer_status(&request));
    CLEANUP(descriptor_close) int socket = -1;
    TRY(unix_socket_connect(json_member_text(proxy, "control").data, &socket));
    struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    if (setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) < 0 ||
        send(socket, buffer_view(&request).data, buffer_length(&request), MSG_NOSIGNAL) !=
            (ssize_t)buffer_length(&request))
        return failure_errno("cannot write to a proxy");
    *descriptor = descriptor_take(&socket);
    return STATUS_OK;
}

status control_call(const json_t *proxy, const char *method, const char *route, const json_t *body,
                    json_t **reply) {
    CLEANUP(descriptor_close) int socket = -1;
    CLEANUP(buffer_free) buffer response = {0};
    TRY(control_send(proxy, method, route, body, &socket));
    OWNED(json_decref) json_t *parsed = NULL;
    status result = descriptor_read_all(socket, &response);
    slice text = buffer_view(&response);
    if (result || json_parse(slice_after(text, slice_find(text, SLICE("\r\n\r\n"))), &parsed))
        return failure(STATUS_SYSTEM, "the proxy with process id %lld does not answer; it may be suspended",
                       (long long)json_integer_value(json_object_get(proxy, "pid")));
    slice_next_word(&text);
    slice code = slice_next_word(&text);
    if (!slice_is(code, "200"))
        return failure(slice_is(code, "404")                 ? STATUS_NOT_FOUND
                       : slice_starts_with(code, SLICE("4")) ? STATUS_INVALID
                                                             : STATUS_SYSTEM,
                       "%.*s", SLICE_ARGS(json_member_text(parsed, "error")));
    *reply = TAKE(parsed);
    return STATUS_OK;
}

status control_call_session(const home *where, slice session, const char *method, const char *route,
                            const json_t *body, json_t **reply) {
    OWNED(json_decref) json_t *running = NULL;
    TRY(registry_list(where, &running));
    size_t index = 0;
    const json_t *proxy = NULL;
    json_array_foreach (running, index, proxy)
        if (slice_equal(json_member_text(proxy, "session"), session))
            return control_call(proxy, method, route, body, reply);
    return failure(STATUS_NOT_FOUND, "that proxy has stopped, and its questions are gone");
}

status control_list_questions(const home *where, json_t **out) {
    OWNED(json_decref) json_t *running = NULL, *all = json_array();
    TRY(registry_list(where, &running));
    size_t index = 0;
    const json_t *proxy = NULL;
    json_array_foreach (running, index, proxy) {
        OWNED(json_decref) json_t *reply = NULL;
        if (control_call(proxy, "GET", "/v1/questions", NULL, &reply))
            terminal_notice("%s", status_message());
        else if (json_array_extend(all, json_object_get(reply, "questions")))
            return failure_memory();
    }
    *out = TAKE(all);
    return STATUS_OK;
}

status control_answer(const home *where, const json_t *question, const json_t *answer, json_t **reply) {
    char route[64];
    text_format(route, sizeof route, "/v1/questions/%.*s/answer",
                SLICE_ARGS(json_member_text(question, "id")));
    return control_call_session(where, json_member_text(question, "session"), "POST", route, answer, reply);
}

// A proxy that misses this notices the change by itself, a moment later.
void control_reload_all(const home *where) {
    OWNED(json_decref) json_t *running = NULL;
    if (registry_list(where, &running))
        return;
    size_t index = 0;
    const json_t *proxy = NULL;
    json_array_foreach (running, index, proxy) {
        OWNED(json_decref) json_t *reply = NULL;
        if (control_call(proxy, "POST", "/v1/reload", NULL, &reply) == STATUS_SYSTEM)
            terminal_notice("%s", status_message());
    }
}
