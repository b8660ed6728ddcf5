#include "proxy/worker/inquiry/node_lookup.h"

#include "proxy/filter/guard/guard_scanner.h"
#include "proxy/worker/access/fetching.h"
#include "proxy/worker/origin/checkout.h"

#define KNOWN_LIFE MINUTES(10) // a repository can be renamed or handed over
#define LOOKUP_COST SECONDS(1) // the rate limit: one for each of these, after LOOKUP_BURST
#define RESPONSE_PATIENCE SECONDS(15)
enum { LOOKUP_BURST = 60, KNOWN_MAX = 4096, RESPONSE_MAX = 512 << 10 };

static request_action own_action = {.kind = ACTION_LOOKUP, .reach = REACH_NEUTRAL};
static const action_list own_actions = {.items = &own_action, .count = 1};

struct node_lookup {
    task task;
    task *waiter;
    access_state access;
    enum { ADMITTING, CONNECTING, READING, DONE } step;
    http_head head;
    buffer body, response;
    outbound_notes notes;
    checkout checkout;
    stream *origin;
    json_t *ids, *found;
    refusal why;
};

DEFINE_OWNED(node_lookup, node_lookup_free)

static const char *key_of(const access_state *asker, slice id, buffer *out) {
    buffer_printf(out, "%llu %s %.*s", (unsigned long long)asker->who.id,
                  authority_format(&asker->to, 0).text, SLICE_ARGS(id));
    return buffer_text(out);
}

static void forget_if_old(worker *owner) {
    milliseconds now = loop_now(&owner->loop);
    if (owner->nodes.known && now - owner->nodes.known_since < KNOWN_LIFE &&
        json_object_size(owner->nodes.known) < KNOWN_MAX)
        return;
    json_decref(owner->nodes.known);
    owner->nodes.known = json_object();
    owner->nodes.known_since = now;
}

bool node_lookup_recall(const access_state *asker, slice id, github_node *out) {
    CLEANUP(buffer_free) buffer key = {0};
    forget_if_old(asker->worker);
    const json_t *found = json_object_get(asker->worker->nodes.known, key_of(asker, id, &key));
    *out = github_node_of(found);
    return found != NULL;
}

// What cannot be kept is looked up again.
static void remember(const node_lookup *self) {
    const char *id = NULL;
    json_t *each = NULL;
    json_object_foreach (self->found, id, each) {
        CLEANUP(buffer_free) buffer key = {0};
        json_object_set(self->access.worker->nodes.known, key_of(&self->access, slice_of(id), &key), each);
    }
}

static void describe(const access_state *asker, bool is_answered, access_state *out) {
    out->to = asker->to;
    out->who = asker->who;
    out->method = SLICE("POST");
    out->record.path = out->path =
        slice_starts_with(asker->path, SLICE("/api/")) ? SLICE("/api/graphql") : SLICE("/graphql");
    out->actions = &own_actions;
    out->repositories = REPOSITORY_NEUTRAL;
    out->once = is_answered ? ANSWER_ALLOW : ANSWER_NONE;
    out->inherited = asker->inherited;
}

bool node_lookup_is_allowed(const access_state *asker, bool is_answered) {
    const snapshot *latest = access_latest(asker);
    access_state supposed = {0};
    describe(asker, is_answered, &supposed);
    policy_query wanted = access_query_under(&supposed, latest);
    return exceptions_rule(&latest->exceptions, latest->policy, &wanted).by_rules.verdict == VERDICT_ALLOW;
}

static status spend_allowance(worker *owner, refusal *why) {
    milliseconds now = loop_now(&owner->loop), *until = &owner->nodes.allowance_spent_until;
    *until = *until < now ? now : *until;
    if (*until - now > (LOOKUP_BURST - 1) * LOOKUP_COST)
        return refusal_set(why, REASON_RATE_LIMIT, "there have been too many look-ups; wait a few seconds");
    *until += LOOKUP_COST;
    return STATUS_OK;
}

// The credential is the client's text, so the guard sees it first.
static status admit(node_lookup *self, refusal *why) {
    access_state *access = &self->access;
    self->checkout.secure = slice_is(self->head.scheme, "https");
    self->checkout.offer = OFFER_HTTP1_THEN_HTTP2;
    TRY(access_admit(access, why));
    TRY(self->checkout.secure ? fetching_await(access, why) : STATUS_OK);
    TRY(spend_allowance(access->worker, why));
    guard_scanner scanner = {.guard = access->snapshot->guard};
    TRY(guard_scanner_refuse(&scanner, guard_scanner_sweep_head(&scanner, &self->head), why));
    TRY(outbound_prepare(access->snapshot->credentials, &access->to, self->checkout.secure,
                         access->repositories, &self->head, &self->notes, why));
    TRY(fetching_check(access->snapshot, buffer_view(&self->notes.used), why));
    self->step = CONNECTING;
    task_set_deadline(&self->task, access_settings(access)->connect_timeout);
    return STATUS_OK;
}

static status send_query(node_lookup *self, refusal *why) {
    TRY(checkout_run(&self->checkout, &self->access, &self->origin, why));
    self->step = READING;
    self->access.record.secrets = buffer_view(&self->notes.used);
    self->access.record.bytes_up = buffer_length(&self->body);
    task_set_deadline(&self->task, RESPONSE_PATIENCE);
    TRY(self->origin->methods->send_head(self->origin, &self->head));
    self->origin->methods->send_data(self->origin, buffer_view(&self->body));
    self->origin->methods->send_end(self->origin, NULL, false);
    return STATUS_OK;
}

static status read_response(node_lookup *self, refusal *why) {
    traffic *record = &self->access.record;
    for (stream_event event;;) {
        status result = self->origin->methods->peek(self->origin, &event, why);
        if (result == STATUS_WAITING && task_is_overdue(&self->task))
            return refusal_set(why, REASON_ORIGIN_TIMEOUT, "GitHub did not answer in time");
        TRY(result);
        if (event.kind == EVENT_END)
            break;
        if (event.kind == EVENT_HEAD)
            record->status = (uint16_t)event.head->status;
        else
            buffer_put(&self->response, event.data);
        if (self->response.failed)
            return refusal_set(why, REASON_MALFORMED_RESPONSE, "GitHub's answer is too large");
        self->origin->methods->consume(self->origin, event.kind == EVENT_DATA ? event.data.length : 0);
    }
    record->bytes_down = buffer_length(&self->response);
    if (record->status != 200)
        return refusal_set(why, REASON_MALFORMED_RESPONSE, "GitHub answered with status %u", record->status);
    if (github_nodes_read(buffer_view(&self->response), self->ids, &self->found))
        return refusal_set(why, REASON_MALFORMED_RESPONSE, "%s", status_message());
    remember(self);
    return STATUS_OK;
}

static void let_go(node_lookup *self) {
    checkout_cancel(&self->checkout);
    if (self->origin)
        self->origin->methods->release(self->origin);
    self->origin = NULL;
}

static status advance(node_lookup *self, refusal *why) {
    TRY(access_review(&self->access, why));
    TRY(self->step == ADMITTING ? admit(self, why) : STATUS_OK);
    TRY(self->step == CONNECTING ? send_query(self, why) : STATUS_OK);
    status result = read_response(self, why);
    // A pooled connection can be closed just as the query sets out on it.
    if (result != STATUS_REFUSED || self->checkout.fresh ||
        !(self->origin->unprocessed || self->origin->unanswered))
        return result;
    let_go(self);
    self->checkout.fresh = true;
    self->step = CONNECTING;
    task_wake(&self->task);
    return STATUS_WAITING;
}

static void run(task *running) {
    node_lookup *self = CONTAINER_OF(running, node_lookup, task);
    self->why.reason = REASON_ALLOWED;
    status result = advance(self, &self->why);
    if (result == STATUS_WAITING)
        return;
    refusal_complete(&self->why, result);
    access_end(&self->access, result ? &self->why : NULL);
    let_go(self);
    task_cancel(&self->task);
    self->step = DONE;
    task_wake(self->waiter);
}

static status make_head(node_lookup *self, const http_head *request) {
    http_head *head = &self->head;
    head->method = self->access.method;
    head->path = self->access.path;
    head->has_body = true;
    head->length = buffer_length(&self->body);
    TRY(arena_copy(&head->memory, request->scheme, &head->scheme));
    TRY(arena_copy(&head->memory, request->authority, &head->authority));
    const http_field *credential = http_head_find(request, "authorization");
    TRY(credential ? http_head_add(head, SLICE("Authorization"), credential->value) : STATUS_OK);
    TRY(http_head_add(head, SLICE("User-Agent"), SLICE("stile")));
    return http_head_add(head, SLICE("Content-Type"), SLICE("application/json"));
}

status node_lookup_start(const access_state *asker, const http_head *request, bool is_answered, json_t *ids,
                         node_lookup **out) {
    OWNED(node_lookup_free) node_lookup *self = calloc(1, sizeof *self);
    if (!self)
        return failure_memory();
    self->waiter = asker->task;
    self->head = HTTP_HEAD_EMPTY;
    self->response.ceiling = RESPONSE_MAX;
    self->ids = json_incref(ids);
    task_init(&self->task, &asker->worker->loop, run);
    access_begin(&self->access, asker->worker, &self->task, TRAFFIC_REQUEST);
    describe(asker, is_answered, &self->access);
    TRY(github_nodes_write_query(ids, &self->body));
    TRY(make_head(self, request));
    task_wake(&self->task);
    *out = TAKE(self);
    return STATUS_OK;
}

status node_lookup_finish(const node_lookup *self, const json_t **found, refusal *why) {
    *found = self->found;
    if (self->step != DONE)
        return STATUS_WAITING;
    return self->found
               ? STATUS_OK
               : refusal_set(why, REASON_LOOKUP_FAILED,
                             "the repository of a node id could not be looked up: %s", self->why.cause);
}

void node_lookup_free(node_lookup *self) {
    if (!self)
        return;
    refusal_set(&self->why, REASON_CLIENT_CLOSED, "the request that it was for has ended");
    access_end(&self->access, &self->why);
    let_go(self);
    task_cancel(&self->task);
    http_head_free(&self->head);
    buffer_free(&self->body);
    buffer_free(&self->response);
    outbound_notes_free(&self->notes);
    json_decref(self->ids);
    json_decref(self->found);
    free(self);
}
