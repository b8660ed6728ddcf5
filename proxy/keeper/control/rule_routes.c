#include "proxy/keeper/control/rule_routes.h"

#include "config/rule_edit.h"

static bool is_own_file(const home *where, slice source) {
    return source.length &&
           (slice_is(source, where->rules.text) || slice_is(source, where->project_rules.text) ||
            slice_is(source, where->worktree_rules.text) || slice_is(source, where->client_rules.text));
}

// A place in a rules file, so that the file is read once for all of its rules. {0} is in none.
typedef struct {
    const char *path;
    buffer text;
    slice rest;
    unsigned line; // that `rest` starts with
} bookmark;

static void bookmark_free(bookmark *self) {
    buffer_free(&self->text);
}

// False for a rule that a line such as `registry npm` stands for.
static bool is_written_out(bookmark *self, const rule *wanted) {
    if (!self->path || strcmp(self->path, wanted->source) != 0 || wanted->line < self->line) {
        buffer_clear(&self->text);
        self->path = wanted->source;
        self->rest =
            rule_files_read_text(self->path, &self->text, NULL) ? SLICE("") : buffer_view(&self->text);
        self->line = 1;
    }
    for (; self->line < wanted->line; self->line++)
        slice_cut(&self->rest, '\n');
    slice words = self->rest;
    return slice_is_any_case(slice_next_word(&words), verdict_name(wanted->action));
}

static json_t *rule_to_json(const rule *shown, bool is_revocable, const char *client) {
    return json_pack("{so ss so so si so so sb ss*}", "text", json_from_text(shown->text), "action",
                     verdict_name(shown->action), "target", json_from_text(shown->target.text), "source",
                     json_from_text(shown->source), "line", shown->line, "until",
                     json_from_time(shown->until), "reason", json_from_text(shown->reason), "revocable",
                     is_revocable, "client", client);
}

// With a `client`, only the rules that the owner does not have too.
static void add_rules(const route_context *self, const policy *rules, const char *client, json_t *out) {
    home where = *self->identity->home;
    if (client && home_choose_client(&where, client))
        return;
    CLEANUP(bookmark_free) bookmark mark = {0};
    size_t cursor = 0;
    for (const rule *each = NULL; (each = policy_next_rule(rules, &cursor));) {
        slice source = slice_of(each->source);
        if (client && !slice_is(source, where.client_rules.text) &&
            (text_list_has(&self->rules->paths, each->source) || !slice_starts_with(source, SLICE("/"))))
            continue;
        json_array_append_new(
            out, rule_to_json(each, is_own_file(&where, source) && is_written_out(&mark, each), client));
    }
}

static json_t *exception_to_json(const exception *shown) {
    return json_pack("{so so ss so ss}", "id", json_sprintf("%u", shown->id), "text",
                     json_from_text(shown->text), "action", shown->answer == ANSWER_DENY ? "deny" : "allow",
                     "until", json_from_time(shown->until), "client", client_name_show(&shown->client));
}

json_t *rule_routes_list(const route_context *self) {
    json_t *rules = json_array(), *theirs = json_array(), *answers = json_array();
    const client_table *clients = self->desk->clients;
    add_rules(self, self->rules->policy, NULL, rules);
    for (size_t i = 0; i < clients->count; i++)
        add_rules(self, clients->items[i].policy, clients->items[i].name.text, theirs);
    for (size_t i = 0; i < self->desk->exceptions.count; i++)
        json_array_append_new(answers, exception_to_json(&self->desk->exceptions.items[i]));
    return json_pack("{ss so so so}", "default",
                     verdict_name(policy_get_settings(self->rules->policy)->otherwise), "rules", rules,
                     "client_rules", theirs, "exceptions", answers);
}

status rule_routes_remove(const route_context *self, slice client, slice source, slice text) {
    home where = *self->identity->home;
    client_name name;
    TRY(client_name_read(client, &name));
    TRY(client.length ? home_choose_client(&where, name.text) : STATUS_OK);
    if (!is_own_file(&where, source))
        return failure(
            STATUS_REFUSED,
            "only a rule in the user's or the project's own file can be revoked; edit the file that has it");
    return rule_edit_remove(&where, source.data, text);
}
