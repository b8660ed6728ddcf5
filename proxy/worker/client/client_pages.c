// The proxy's own pages: /healthz, /metrics and /proxy.pac, and for the command of `stile run`, /explain and
// /denied.
#include "proxy/worker/client/client_state.h"

#include "base/encoding.h"
#include "pac/own/pac_file.h"
#include "proxy/explain/explanation.h"

static void put_metrics(worker *owner, buffer *out) {
    counters_totals *totals = counters_get_totals(owner->counters);
    size_t connections = 0;
    for (size_t i = 0; i < WORKERS_MAX; i++)
        connections += totals->connections[i];
    buffer_put_text(out, "# HELP stile_requests_total Tunnels, requests and refusals that have ended.\n"
                         "# TYPE stile_requests_total counter\n");
    for (reason each = 0; each < REASON_COUNT; each++)
        buffer_printf(out, "stile_requests_total{verdict=\"%s\",reason=\"%s\"} %llu\n",
                      reason_is_denial(each) ? "deny" : "allow", reason_name(each),
                      (unsigned long long)totals->ended[each]);
    buffer_printf(out,
                  "# HELP stile_bytes_total What they carried.\n# TYPE stile_bytes_total counter\n"
                  "stile_bytes_total{direction=\"up\"} %llu\nstile_bytes_total{direction=\"down\"} %llu\n"
                  "# HELP stile_connections Clients that are connected.\n# TYPE stile_connections "
                  "gauge\nstile_connections %zu\n",
                  (unsigned long long)totals->bytes_up, (unsigned long long)totals->bytes_down, connections);
}

static status send_page(client *self, unsigned code, const char *type, buffer *body) {
    CLEANUP(http_head_free) http_head head = HTTP_HEAD_EMPTY;
    TRY(buffer_status(body));
    head.status = code;
    head.reason = code == 200 ? SLICE("OK") : SLICE("Service Unavailable");
    head.has_body = head.closes = true;
    head.length = buffer_length(body);
    TRY(http_head_add(&head, SLICE("Content-Type"), slice_of(type)));
    TRY(http_head_add(&head, SLICE("X-Content-Type-Options"), SLICE("nosniff")));
    TRY(http_head_add(&head, SLICE("Cache-Control"), SLICE("no-store")));
    stream *to = &self->http1.stream;
    TRY(to->methods->send_head(to, &head));
    to->methods->send_data(to, buffer_view(body));
    to->methods->send_end(to, NULL, false);
    return client_enter(self, &client_closing, CLIENT_LINGER);
}

// Guards against DNS rebinding: a web page could point its own name at this address, and read these pages
// through the owner's browser. So a client with no token must ask by address, or as localhost.
static status check_reader(client *self, const http_head *request, const authority *named, refusal *why) {
    TRY(client_identify_by_field(self,
                                 request->proxy_authorization.length ||
                                         !http_head_find(request, "authorization")
                                     ? request->proxy_authorization
                                     : http_head_find(request, "authorization")->value,
                                 why));
    if (!self->access.who.id && !named->host.is_address && !host_is_localhost(&named->host))
        return refusal_set(why, REASON_NAME_MISMATCH,
                           "this page must be asked for by address, or as localhost");
    return STATUS_OK;
}

// The query is a method, a URL, an address and a body, with "&" between. The owner's comments on the rules
// are not for the command.
static status put_explanation(const snapshot *latest, slice query, buffer *out) {
    CLEANUP(buffer_free) buffer method = {0}, url = {0}, address = {0}, body = {0};
    percent_decode(slice_cut(&query, '&'), &method);
    percent_decode(slice_cut(&query, '&'), &url);
    percent_decode(slice_cut(&query, '&'), &address);
    percent_decode(query, &body);
    explainer by = {latest->policy, credentials_secrets(latest->credentials), &latest->exceptions};
    OWNED(json_decref) json_t *found = NULL;
    if (explainer_explain(&by,
                          (explain_request){buffer_view(&method), buffer_view(&url), buffer_view(&address),
                                            buffer_view(&body)},
                          &found))
        found = json_pack("{so}", "error", json_from_text(status_message()));
    json_object_del(found, "comment");
    return json_write(found, out);
}

static status serve_inside_page(client *self, slice path) {
    CLEANUP(buffer_free) buffer body = {0};
    if (slice_is(path, "/denied"))
        buffer_put(&body, buffer_view(&self->worker->reporter.refusals));
    else
        TRY(slice_skip(&path, SLICE("/explain?")) ? put_explanation(self->worker->snapshot, path, &body)
                                                  : STATUS_NOT_FOUND);
    return send_page(self, 200, "application/octet-stream", &body);
}

status client_serve_page(client *self, const http_head *request, refusal *why) {
    if (request->scheme.length || !slice_list_has(SLICE("GET,HEAD"), request->method))
        return STATUS_NOT_FOUND;
    CLEANUP(buffer_free) buffer body = {0};
    if (slice_is(request->path, "/healthz")) {
        const char *fault = !reporter_is_sound(&self->worker->reporter) ? "the audit log cannot be written"
                            : self->worker->guard_is_full               ? "the guard is over a limit"
                            : self->worker->draining                    ? "draining"
                                                                        : NULL;
        buffer_printf(&body, "%s\n", fault ? fault : "ok");
        return send_page(self, fault ? 503 : 200, "text/plain", &body);
    }
    bool is_metrics = slice_is(request->path, "/metrics"),
         only_listed = slice_is(request->path, "/proxy.pac?only-listed");
    authority named;
    if ((!is_metrics && !only_listed && !slice_is(request->path, "/proxy.pac")) ||
        authority_parse(request->host, 80, &named))
        return self->is_inside ? serve_inside_page(self, request->path) : STATUS_NOT_FOUND;
    if (is_metrics || only_listed)
        TRY(check_reader(self, request, &named, why));
    if (is_metrics) {
        put_metrics(self->worker, &body);
        return send_page(self, 200, "text/plain; version=0.0.4", &body);
    }
    const snapshot *theirs = only_listed ? access_latest(&self->access) : self->worker->snapshot;
    TRY(pac_file_write(&named, self->transport->outer != NULL, only_listed, theirs->policy,
                       credentials_secrets(theirs->credentials), &body));
    return send_page(self, 200, "application/x-ns-proxy-autoconfig", &body);
}
