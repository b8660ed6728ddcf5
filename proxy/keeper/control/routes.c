#include "proxy/keeper/control/routes.h"

#include "audit/last_use.h"
#include "proxy/keeper/control/rule_routes.h"

typedef struct {
    slice id; // the part of the path that a route's "*" stands for
    const json_t *body;
    json_t *reply; // if NULL after a success, memory ran out
} call;

static void add_problem(json_t *problems, const char *of, const char *detail) {
    if (detail && *detail)
        json_array_append_new(problems, json_pack("{ss so}", "of", of, "detail", json_from_text(detail)));
}

static json_t *list_problems(const route_context *self) {
    json_t *problems = json_array();
    add_problem(problems, "rules", reloader_get_rules_failure(self->reloader));
    add_problem(problems, "secrets", reloader_get_vault_failure(self->reloader));
    for (size_t i = 0; i < self->desk->clients->failures.count; i++)
        add_problem(problems, "client", self->desk->clients->failures.items[i]);
    add_problem(problems, "log", self->health->log_has_failed ? "the audit log cannot be written" : NULL);
    add_problem(problems, "guard", self->health->guard_is_full ? "the guard is over a limit" : NULL);
    return problems;
}

static status get_status(const route_context *self, call *made) {
    made->reply = identity_to_json(self->identity);
    json_object_set_new(made->reply, "session", json_string(self->identity->session));
    json_object_set_new(made->reply, "approvers",
                        json_integer((json_int_t)subscribers_count_approvers(self->subscribers)));
    json_object_set_new(made->reply, "problems", list_problems(self));
    json_object_set_new(made->reply, "worker_died", json_from_time(self->health->workers->last_death));
    return STATUS_OK;
}

static status get_questions(const route_context *self, call *made) {
    made->reply = json_pack("{so}", "questions", questions_to_json(self->desk));
    return STATUS_OK;
}

static status post_answer(const route_context *self, call *made) {
    return answers_take((answer_context){self->desk, self->identity->home, self->reloader, self->health},
                        made->id, made->body, &made->reply);
}

static status get_rules(const route_context *self, call *made) {
    made->reply = rule_routes_list(self);
    return STATUS_OK;
}

static json_t *note_revoked(const route_context *self, slice text) {
    audit_event(self->health->log, "revoke", json_pack("{so}", "rule", json_from_slice(text)));
    return json_pack("{so}", "revoked", json_from_slice(text));
}

static status post_revoke(const route_context *self, call *made) {
    slice text = json_member_text(made->body, "text");
    TRY(rule_routes_remove(self, json_member_text(made->body, "client"),
                           json_member_text(made->body, "source"), text));
    made->reply = note_revoked(self, text);
    reloader_reload_now(self->reloader);
    return STATUS_OK;
}

static status delete_exception(const route_context *self, call *made) {
    CLEANUP(buffer_free) buffer text = {0};
    TRY(questions_revoke_answer(self->desk, made->id, &text));
    made->reply = note_revoked(self, buffer_view(&text));
    reloader_publish(self->reloader);
    return STATUS_OK;
}

static status get_secrets(const route_context *self, call *made) {
    OWNED(json_decref) json_t *saved_uses = last_use_load(self->identity->home);
    json_t *secrets = json_array();
    for (size_t i = 0; i < self->secrets->count; i++) {
        const secret *each = &self->secrets->items[i];
        json_t *pins = json_array();
        for (size_t at = 0; at < each->pin_count; at++) {
            CLEANUP(buffer_free) buffer text = {0};
            pin_format(&each->pins[at], &text);
            json_array_append_new(pins, json_from_slice(buffer_view(&text)));
        }
        milliseconds used = time_table_get(self->last_used, slice_of(each->name));
        milliseconds saved = last_use_of(saved_uses, each);
        json_array_append_new(secrets, json_pack("{ss so so so so}", "name", each->name, "project",
                                                 json_from_text(each->project), "pins", pins, "last_used",
                                                 json_from_time(used), "last_used_ever",
                                                 json_from_time(used > saved ? used : saved)));
    }
    made->reply = json_pack("{so}", "secrets", secrets);
    return STATUS_OK;
}

static status post_publish(const route_context *self, call *made) {
    json_int_t port = json_member_number(made->body, "port");
    json_int_t inside =
        json_object_get(made->body, "inside") ? json_member_number(made->body, "inside") : port;
    if (port < 1 || port > UINT16_MAX || inside < 1 || inside > UINT16_MAX)
        return failure(STATUS_INVALID, "the port must be from 1 to 65535");
    TRY(inside_sockets_publish(self->inside, (published_port){(uint16_t)port, (uint16_t)inside}));
    made->reply = json_pack("{sI sI}", "port", port, "inside", inside);
    return STATUS_OK;
}

static status post_present(const route_context *self, call *made) {
    attendance_note_owner(&self->desk->attendance);
    made->reply = json_object();
    return STATUS_OK;
}

static status post_reload(const route_context *self, call *made) {
    reloader_reload_now(self->reloader);
    made->reply = json_object();
    return STATUS_OK;
}

static const struct {
    const char *method, *path;
    status (*run)(const route_context *self, call *made);
} routes[] = {
    {"GET", "/v1/status", get_status},
    {"GET", "/v1/questions", get_questions},
    {"POST", "/v1/questions/*/answer", post_answer},
    {"POST", "/v1/present", post_present},
    {"GET", "/v1/rules", get_rules},
    {"POST", "/v1/rules/revoke", post_revoke},
    {"DELETE", "/v1/exceptions/*", delete_exception},
    {"GET", "/v1/secrets", get_secrets},
    {"POST", "/v1/publish", post_publish},
    {"POST", "/v1/reload", post_reload},
};

static bool matches(slice pattern, slice path, slice *id) {
    bool has_id = slice_contains(pattern, '*');
    if (!slice_skip(&path, slice_cut(&pattern, '*')))
        return false;
    if (has_id)
        *id = slice_take(&path, slice_find_byte(path, '/'));
    return slice_equal(path, pattern);
}

status routes_call(const route_context *self, const char *method, slice path, const json_t *body,
                   json_t **reply) {
    for (size_t i = 0; i < COUNT(routes); i++) {
        call made = {.body = body};
        if (strcmp(method, routes[i].method) != 0 || !matches(slice_of(routes[i].path), path, &made.id))
            continue;
        TRY(routes[i].run(self, &made));
        *reply = made.reply;
        return *reply ? STATUS_OK : failure_memory();
    }
    return failure(STATUS_NOT_FOUND, "there is no such route");
}
