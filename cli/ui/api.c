#include "cli/ui/api.h"

#include "audit/sessions.h"
#include "base/ascii.h"
#include "cli/ui/changes.h"
#include "cli/ui/events.h"
#include "cli/ui/history.h"
#include "control/control_client.h"

enum { RUNS_LISTED = 50 };

// A list, so that a route which the control API gains is not open to a browser by accident. "*" is an id.
static const struct {
    const char *method, *route;
} forwarded[] = {
    {"GET", "v1/status"},
    {"POST", "v1/present"},
    {"GET", "v1/rules"},
    {"GET", "v1/secrets"},
    {"POST", "v1/questions/*/answer"},
    {"POST", "v1/rules/revoke"},
    {"DELETE", "v1/exceptions/*"},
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

static slice argument(const ui_request *request, const char *name) {
    return slice_of(web.MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, name));
}

// NULL for all.
static const char *chosen_session(const ui_request *request) {
    slice session = argument(request, "session");
    return session.length ? session.data : NULL;
}

static status list_runs(const home *where, const ui_request *request, json_t **reply) {
    OWNED(json_decref) json_t *runs = NULL;
    TRY(sessions_list(where, &(sessions_query){.session = chosen_session(request), .most = RUNS_LISTED + 1},
                      &runs));
    bool has_older = json_array_size(runs) > RUNS_LISTED && json_array_remove(runs, 0) == 0;
    *reply = json_pack("{sO sb}", "runs", runs, "older", has_older);
    return *reply ? STATUS_OK : failure_memory();
}

static status stamp_log(const home *where, json_t **reply) {
    file_path folder;
    TRY(file_path_format(&folder, "%s/log", where->state.text));
    *reply = json_pack("{so}", "stamp", json_sprintf("%llx", (unsigned long long)file_stamp(folder.text)));
    return *reply ? STATUS_OK : failure_memory();
}

static enum MHD_Result serve_history(const home *where, const ui_request *request) {
    history_query query = {.words = argument(request, "words"),
                           .host = argument(request, "host"),
                           .verdict = argument(request, "verdict"),
                           .session = chosen_session(request),
                           .is_outline = argument(request, "outline").length > 0};
    CLEANUP(buffer_free) buffer lines = {0};
    status result = history_search(where, &query, &lines);
    return result ? ui_reply_failure(request->connection, result)
                  : ui_reply_bytes(request->connection, MHD_HTTP_OK, UI_JSON_LINES, buffer_view(&lines));
}

static bool is_get_of(const ui_request *request, const char *path) {
    return slice_is(slice_of(request->method), "GET") && slice_is(request->path, path);
}

static status answer(const home *where, const ui_request *request, json_t **reply) {
    slice verb = request->path;
    if (is_get_of(request, "/api/log"))
        return stamp_log(where, reply);
    if (is_get_of(request, "/api/runs"))
        return list_runs(where, request, reply);
    if (is_get_of(request, "/api/changes"))
        return ui_changes_list(where, reply);
    if (slice_is(slice_of(request->method), "POST") && slice_skip(&verb, SLICE("/api/changes/")))
        return ui_changes_call(where, verb, request->body, reply);
    return forward(where, request, reply);
}

enum MHD_Result ui_api_serve(const home *where, const ui_request *request) {
    struct MHD_Connection *connection = request->connection;
    if (is_get_of(request, "/api/events"))
        return ui_events_serve(where, connection);
    if (is_get_of(request, "/api/history"))
        return serve_history(where, request);
    OWNED(json_decref) json_t *reply = NULL;
    status result = answer(where, request, &reply);
    return result ? ui_reply_failure(connection, result) : ui_reply_json(connection, MHD_HTTP_OK, reply);
}
