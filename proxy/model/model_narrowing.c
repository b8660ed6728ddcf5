#include "proxy/model/model_narrowing.h"

#include "proxy/actions/strict_json.h"

enum { DOMAINS_MAX = 64, RULES_TRIED_MAX = 4096 };

// The API takes a domain to include its subdomains, so a rule that restricts one of those rules the domain
// out.
static bool has_restriction_within(const policy *rules, slice domain) {
    size_t cursor = 0;
    for (const rule *each; (each = policy_next_rule(rules, &cursor));) {
        const target *about = &each->target;
        bool is_below = about->kind == TARGET_SUBDOMAINS ||
                        (about->kind == TARGET_NAME && about->name.length > domain.length);
        if (each->action != VERDICT_ALLOW && is_below && host_name_is_within(about->name, domain) &&
            !rule_has_expired(each, clock_wall()))
            return true;
    }
    return false;
}

// A path with ".." matches no `path=` that allows, and each that restricts.
static bool is_open_to_read(const policy *rules, const host *name) {
    judge_query query = {&(authority){*name, 443}, SLICE("GET"), SLICE("/.."), .now = clock_wall()};
    if (name->is_address || host_is_localhost(name))
        return false;
    rule_decision judged = judge_request(rules, &query);
    return judged.verdict == VERDICT_ALLOW && !judged.checks_module &&
           !has_restriction_within(rules, host_view(name));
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

static bool has_entry(const json_t *list, const host *name) {
    for (size_t i = 0; i < json_array_size(list); i++)
        if (slice_equal(json_view(json_array_get(list, i)), host_view(name)))
            return true;
    return false;
}

static void keep_allowed(const policy *rules, const json_t *wanted, json_t *out) {
    for (size_t i = 0; i < json_array_size(wanted) && json_array_size(out) < DOMAINS_MAX; i++) {
        host name;
        if (parse_entry(json_array_get(wanted, i), &name) && is_open_to_read(rules, &name))
            json_array_append(out, json_array_get(wanted, i));
    }
}

static void list_allowed(const policy *rules, const json_t *blocked, json_t *out) {
    size_t cursor = 0;
    for (const rule *each; json_array_size(out) < DOMAINS_MAX && cursor < RULES_TRIED_MAX &&
                           (each = policy_next_rule(rules, &cursor));) {
        host name;
        if (each->action == VERDICT_ALLOW && each->target.kind == TARGET_NAME &&
            host_parse(each->target.name, &name) == STATUS_OK && !has_entry(out, &name) &&
            !touches(blocked, &name) && is_open_to_read(rules, &name))
            json_array_append_new(out, json_string(name.text));
    }
}

// STATUS_REFUSED if it cannot be narrowed, or no host would be left.
static status narrow_tool(const policy *rules, slice tool, buffer *out) {
    OWNED(json_decref) json_t *parsed = NULL, *domains = json_array();
    const json_t *wanted = NULL, *blocked = NULL;
    if (strict_json_parse(tool, &parsed) || strict_json_member(parsed, SLICE("allowed_domains"), &wanted) ||
        strict_json_member(parsed, SLICE("blocked_domains"), &blocked))
        return STATUS_REFUSED;
    if (json_array_size(wanted))
        keep_allowed(rules, wanted, domains);
    else
        list_allowed(rules, blocked, domains);
    if (!json_array_size(domains))
        return STATUS_REFUSED;
    json_object_del(parsed, "blocked_domains");
    return json_object_set(parsed, "allowed_domains", domains) ? failure_memory() : json_write(parsed, out);
}

status model_narrow(const policy *rules, const decision *given, const model_finding *found,
                    model_reader *reader, bool *is_settled) {
    bool is_named = given->by_rules.rule && given->by_rules.rule->limits.values[LIMIT_HOSTED];
    *is_settled = !is_named && !(policy_get_settings(rules)->limited & LIMITED_MODELS);
    if (*is_settled || is_named || given->answer || found->kind != FINDING_FETCH_TOOL)
        return STATUS_OK;
    CLEANUP(buffer_free) buffer narrowed = {0};
    status result = narrow_tool(rules, model_reader_get_tool(reader), &narrowed);
    *is_settled = !result;
    if (result)
        return result == STATUS_REFUSED ? STATUS_OK : result;
    return model_reader_replace_tool(reader, buffer_view(&narrowed));
}
