#include "cli/rule_change.h"

#include "base/os/terminal.h"
#include "cli/log/change.h"
#include "cli/output.h"
#include "config/rule_edit.h"
#include "config/warnings.h"
#include "proxy/policy/judge.h"
#include "proxy/policy/rule_line.h"

const flag rule_change_flags[] = {
    {"for", "DURATION", "let the rule expire, as after 30m, 1h or 7d", false},
    {"reason", "TEXT", "keep this beside the rule, as its comment", false},
    {"project", NULL, "apply only in this repository or directory", false},
    {"client", "NAME", "for this client of `stile client add`", false},
    {"json", NULL, "print one JSON object a rule", false},
    {0},
};

const char *rule_change_file(const invocation *call) {
    if (invocation_has(call, "client"))
        return call->home.client_rules.text;
    return invocation_has(call, "project") ? call->home.project_rules.text : call->home.rules.text;
}

static status spell_line(const invocation *call, verdict action, buffer *out) {
    buffer_put_text(out, verdict_name(action));
    for (char **operand = call->operands; *operand; operand++)
        buffer_printf(out, " %s", *operand);
    const char *lifetime = invocation_value(call, "for");
    if (lifetime) {
        milliseconds duration = 0;
        TRY(clock_parse_duration(slice_of(lifetime), &duration));
        if (duration == 0)
            return failure(STATUS_INVALID, "--for cannot be zero; leave it out for a rule that lasts");
        buffer_put_text(out, " until=");
        clock_format_time(clock_wall() + duration + SECONDS(1) - 1, false, out);
    }
    return buffer_status(out);
}

// The deny or ask rule that wins over an allow rule for a typical request of its own, or NULL.
static const rule *find_override(const policy *rules, const rule *added) {
    authority to;
    if (added->action != VERDICT_ALLOW || !judge_example_of(&added->target, &to))
        return NULL;
    slice methods = slice_of(added->scope.methods ? added->scope.methods : "GET");
    judge_query query = {
        .to = &to, .path = slice_of(added->scope.path ? added->scope.path : "/"), .now = clock_wall()};
    while (methods.length) {
        slice method = slice_cut(&methods, ',');
        query.method = added->postgres || added->ssh ? SLICE("") : method; // these are for no request
        rule_decision result = judge_request(rules, &query);
        if (result.verdict != VERDICT_ALLOW && result.rule)
            return result.rule;
    }
    return NULL;
}

void rule_change_mention_signing(void) {
    terminal_notice(
        "under `stile run`, your ssh-agent does the signing. A run that began with no `sign` or `ssh` "
        "line must be started again");
}

static status report(const invocation *call, const policy *rules, const rule *added, bool changed) {
    const char *file = rule_change_file(call);
    const rule *winner = find_override(rules, added);
    if (winner)
        terminal_notice("`%s` (%s:%u) overrides `%s`; edit that line, or remove it with `stile forget`",
                        winner->text, winner->source, winner->line, added->text);
    warnings_print_if_broad(rules, added);
    if (rule_has_expired(added, clock_wall()))
        terminal_notice("`%s` has expired already", added->text);
    if (invocation_has(call, "json"))
        return output_json(json_pack("{s:o,s:o,s:b,s:o?}", "rule", json_from_slice(slice_of(added->text)),
                                     "source", json_from_slice(slice_of(file)), "changed", changed,
                                     "overridden_by",
                                     winner ? json_from_slice(slice_of(winner->text)) : NULL));
    output_line("%s %s: %s", changed ? "saved in" : "already in", file, added->text);
    return STATUS_OK;
}

static void publish(const invocation *call, const rule_line *added) {
    CLEANUP(buffer_free) buffer rules = {0};
    for (size_t i = 0; i < added->count; i++)
        buffer_printf(&rules, "%s\n", added->items[i].rule.text);
    log_change_rules(&call->home, "rule_added", buffer_view(&rules), rule_change_file(call),
                     invocation_value(call, "reason"));
}

status rule_change_add(invocation *call, verdict action) {
    CLEANUP(buffer_free) buffer line = {0};
    TRY(spell_line(call, action, &line));
    bool changed = false;
    TRY(rule_edit_add(&call->home, rule_change_file(call), buffer_view(&line),
                      invocation_value(call, "reason"), &changed));
    CLEANUP(rule_line_free) rule_line added = {0};
    TRY(rule_line_parse(action, slice_after(buffer_view(&line), strlen(verdict_name(action))), &added));
    if (changed)
        publish(call, &added);
    CLEANUP(rule_files_free) rule_files files = {0};
    TRY(rule_files_load(&call->home, &files));
    for (size_t i = 0; i < added.count; i++)
        TRY(report(call, files.policy, &added.items[i].rule, changed));
    if (added.items->rule.ssh) {
        terminal_notice(
            "stile cannot see into ssh: neither rules on refs nor the guard limit what is pushed or sent");
        rule_change_mention_signing();
    }
    return STATUS_OK;
}

status rule_change_add_directive(const invocation *call, const char *line) {
    const char *file = rule_change_file(call);
    bool changed = false;
    TRY(rule_edit_add_directive(&call->home, file, line, &changed));
    if (changed)
        log_change_rules(&call->home, "rule_added", slice_of(line), file, NULL);
    output_line("%s %s: %s", changed ? "saved in" : "already in", file, line);
    return STATUS_OK;
}

static status add_accepted(const home *where, const char *file, const char *which, const char *line) {
    slice words = slice_of(line);
    bool changed = false;
    TRY(policy_has_directive(slice_next_word(&words))
            ? rule_edit_add_directive(where, file, line, &changed)
            : rule_edit_add(where, file, slice_of(line), NULL, &changed));
    if (changed)
        log_change_rules(where, "rule_added", slice_of(line), file, NULL);
    terminal_notice("for %s project: %s", which, line);
    return STATUS_OK;
}

status rule_change_add_offered(const home *where, const char *line) {
    return add_accepted(where, where->project_rules.text, "this", line);
}

status rule_change_add_everywhere(const home *where, const char *line) {
    return add_accepted(where, where->rules.text, "every", line);
}
