#include "proxy/model/model_narrowing.h"

#include "proxy/actions/strict_json.h"

// Each tool costs a verdict for each candidate, so a request may have only a few that differ.
enum { DOMAINS_MAX = 64, CANDIDATES_MAX = 1024, TOOLS_MAX = 4 };

// A path with ".." matches no `path=` that allows, and each that restricts.
static bool is_open_to_read(const policy *rules, const host *name) {
    judge_query query = {&(authority){*name, 443}, SLICE("GET"), SLICE("/.."), .now = clock_wall()};
    if (name->is_address || host_is_localhost(name))
        return false;
    rule_decision judged = judge_request(rules, &query);
    return judged.verdict == VERDICT_ALLOW && !judged.checks_module;
}

// An entry of the API's lists is a domain, and perhaps a path.
static bool parse_entry(const json_t *entry, host *out) {
    slice text = json_view(entry);
    return host_parse(slice_cut(&text, '/'), out) == STATUS_OK;
}

// The API takes only one of the two lists, so what the client blocks must be left out of the other.
static bool touches(const json_t *list, const host *name) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        host listed;
        if (!parse_entry(json_array_get(list, i), &listed) ||
            host_name_is_within(host_view(name), host_view(&listed)) ||
            host_name_is_within(host_view(&listed), host_view(name)))
            return true;
    }
    return false;
}

static void list_named_hosts(const policy *rules, json_t *out) {
    size_t cursor = 0;
    for (const rule *each;
         json_array_size(out) < CANDIDATES_MAX && (each = policy_next_allowed_name(rules, &cursor));)
        json_array_append_new(out, json_from_slice(each->target.name));
}

// `domains` has a list of entries for each domain that may be read.
static void group_readable(const policy *rules, const json_t *entries, const json_t *blocked,
                           json_t *domains) {
    for (size_t i = 0; i < json_array_size(entries) && i < CANDIDATES_MAX; i++) {
        json_t *entry = json_array_get(entries, i);
        host name;
        if (!parse_entry(entry, &name) || !is_open_to_read(rules, &name) || touches(blocked, &name))
            continue;
        // The API takes a domain to include its subdomains.
        if (policy_restricts_below(rules, host_view(&name), clock_wall()))
            continue;
        json_t *group = json_object_get(domains, name.text);
        if (!group)
            json_object_set_new(domains, name.text, json_pack("[O]", entry));
        else if (!json_equal(json_array_get(group, 0), entry))
            json_array_append(group, entry);
    }
}

// STATUS_REFUSED if it cannot be narrowed, or no host would be left.
static status narrow_tool(const policy *rules, slice tool, buffer *out) {
    OWNED(json_decref)
    json_t *parsed = NULL, *named = json_array(), *domains = json_object(), *kept = json_array();
    const json_t *wanted = NULL, *blocked = NULL;
    if (strict_json_parse(tool, &parsed) || strict_json_member(parsed, SLICE("allowed_domains"), &wanted) ||
        strict_json_member(parsed, SLICE("blocked_domains"), &blocked) ||
        json_array_size(blocked) > DOMAINS_MAX)
        return STATUS_REFUSED;
    if (!json_array_size(wanted))
        list_named_hosts(rules, named);
    group_readable(rules, json_array_size(wanted) ? wanted : named, blocked, domains);
    const char *name = NULL;
    json_t *group = NULL;
    json_object_foreach (domains, name, group)
        if (json_array_size(kept) + json_array_size(group) <= DOMAINS_MAX)
            json_array_extend(kept, group);
    if (!json_array_size(kept))
        return STATUS_REFUSED;
    json_object_del(parsed, "blocked_domains");
    return json_object_set(parsed, "allowed_domains", kept) ? failure_memory() : json_write(parsed, out);
}

static status narrow_unless_known(model_narrower *self, const policy *rules, slice tool) {
    if (slice_equal(tool, buffer_view(&self->tool)))
        return STATUS_OK;
    buffer_clear(&self->tool);
    buffer_clear(&self->narrowed);
    TRY(self->count++ < TOOLS_MAX ? narrow_tool(rules, tool, &self->narrowed) : STATUS_REFUSED);
    buffer_put(&self->tool, tool);
    return STATUS_OK;
}

status model_narrow(model_narrower *self, const policy *rules, const decision *given,
                    const model_finding *found, model_reader *reader, bool *is_settled) {
    bool is_named = given->by_rules.rule && given->by_rules.rule->limits.values[LIMIT_HOSTED];
    *is_settled = !is_named && !(policy_get_settings(rules)->limited & LIMITED_MODELS);
    if (*is_settled || is_named || given->answer || found->kind != FINDING_FETCH_TOOL)
        return STATUS_OK;
    status result = narrow_unless_known(self, rules, model_reader_get_tool(reader));
    *is_settled = !result;
    if (result)
        return result == STATUS_REFUSED ? STATUS_OK : result;
    return model_reader_replace_tool(reader, buffer_view(&self->narrowed));
}

void model_narrower_free(model_narrower *self) {
    buffer_free(&self->tool);
    buffer_free(&self->narrowed);
    self->count = 0;
}
