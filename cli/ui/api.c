#include "cli/ui/api.h"

#include "audit/log_reader.h"
#include "base/ascii.h"
#include "cli/ui/changes.h"
#include "cli/ui/events.h"
#include "control/control_client.h"

enum { HISTORY_RECORDS = 2000 };

// A list, so that a route which the control API gains is not open to a browser by accident. "*" is an id.
static const struct {
    const char *method, *route;
} forwarded[] = {
    {"GET", "v1/rules"},         {"GET", "v1/secrets"},         {"POST", "v1/questions/*/answer"},
    {"POST", "v1/rules/revoke"}, {"DELETE", "v1/exceptions/*"},
};

static bool route_matches(slice pattern, slice route) {
    while (pattern.length) {
        slice wanted = slice_cut(&pattern, '/'), given = slice_cut(&route, '/');
        if (slice_is(wanted, "*") ? !given.length || !slice_all(given, ascii_is_alphanumeric)
                                  : !slice_equal(wanted, given))
            return false;
    }
    return !route.length;
}

static bool is_forwarded(const char *method, slice route) {
    for (size_t i = 0; i < COUNT(forwarded); i++)
        if (slice_is(slice_of(method), forwarded[i].method) &&
            route_matches(slice_of(forwarded[i].route), route))
            return true;
    return false;
}

static status forward(const home *where, const ui_request *request, json_t **reply) {
    slice route = request->path;
    bool names_proxy = slice_skip(&route, SLICE("/api/proxies/"));
    slice session = slice_cut(&route, '/');
    char path[128];
    if (!names_proxy || !is_forwarded(request->method, route) ||
        !text_format(path, sizeof path, "/%.*s", SLICE_ARGS(route)))
        return failure(STATUS_NOT_FOUND, "no such call");
    OWNED(json_decref) json_t *body = NULL;
    if (request->body.length)
        TRY(json_parse(request->body, &body));
    return control_call_session(where, session, request->method, path, body, reply);
}

typedef struct {
    buffer lines[HISTORY_RECORDS]; // a ring
    size_t seen;
} history;

static void history_free(history *self) {
    for (size_t i = 0; i < HISTORY_RECORDS; i++)
        buffer_free(&self->lines[i]);
    free(self);
}
DEFINE_OWNED(history, history_free)

static status history_fill(history *self, log_reader *reader) {
    log_line line;
    status result = STATUS_OK;
    while ((result = log_reader_next(reader, &line)) == STATUS_OK) {
        if (!log_member(line.text, "verdict").length)
            continue;
        buffer *oldest = &self->lines[self->seen++ % HISTORY_RECORDS];
        buffer_clear(oldest);
        buffer_put(oldest, line.text);
        buffer_put_byte(oldest, '\n');
        TRY(buffer_status(oldest));
    }
    return result == STATUS_WAITING ? STATUS_OK : result;
}

static status read_history(const home *where, buffer *out) {
    OWNED(history_free) history *latest = calloc(1, sizeof *latest);
    if (!latest)
        return failure_memory();
    OWNED(log_reader_close) log_reader *reader = NULL;
    TRY(log_reader_open(where, NULL, &reader));
    TRY(history_fill(latest, reader));
    for (size_t i = 0; i < HISTORY_RECORDS; i++)
        buffer_put(out, buffer_view(&latest->lines[(latest->seen + i) % HISTORY_RECORDS]));
    return buffer_status(out);
}

static bool is_get_of(const ui_request *request, const char *path) {
    return slice_is(slice_of(request->method), "GET") && slice_is(request->path, path);
}

enum MHD_Result ui_api_serve(const home *where, const ui_request *request) {
    struct MHD_Connection *connection = request->connection;
    if (is_get_of(request, "/api/events"))
        return ui_events_serve(where, connection);
    if (is_get_of(request, "/api/history")) {
        CLEANUP(buffer_free) buffer lines = {0};
        status result = read_history(where, &lines);
        return result ? ui_reply_failure(connection, result)
                      : ui_reply_bytes(connection, MHD_HTTP_OK, UI_JSON_LINES, buffer_view(&lines));
    }
    OWNED(json_decref) json_t *reply = NULL;
    slice verb = request->path;
    status result = is_get_of(request, "/api/changes") ? ui_changes_list(where, &reply)
                    : slice_is(slice_of(request->method), "POST") && slice_skip(&verb, SLICE("/api/changes/"))
                        ? ui_changes_call(where, verb, request->body, &reply)
                        : forward(where, request, &reply);
    return result ? ui_reply_failure(connection, result) : ui_reply_json(connection, MHD_HTTP_OK, reply);
}
