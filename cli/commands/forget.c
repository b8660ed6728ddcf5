#include "base/os/terminal.h"
#include "cli/log/change.h"
#include "cli/output.h"
#include "cli/rule_change.h"
#include "config/rule_edit.h"
#include "proxy/policy/judge.h"

static status print_removed(const invocation *call, const char *file, slice removed) {
    while (removed.length) {
        slice text = slice_cut(&removed, '\n');
        if (invocation_has(call, "json"))
            TRY(output_json(
                json_pack("{s:o,s:o}", "rule", json_from_slice(text), "source", json_from_text(file))));
        else
            output_line("removed from %s: %.*s", file, SLICE_ARGS(text));
    }
    return STATUS_OK;
}

// A wildcard, another port or another file may still cover what the owner thinks is gone.
static status mention_remaining(const home *where, const target *forgotten) {
    CLEANUP(rule_files_free) rule_files files = {0};
    TRY(rule_files_load(where, &files));
    authority example;
    bool has_example = judge_example_of(forgotten, &example);
    size_t cursor = 0;
    for (const rule *each; (each = policy_next_rule(files.policy, &cursor));)
        if (strcmp(each->target.text, forgotten->text) == 0 ||
            (has_example && target_has_host(&each->target, &example.host, MATCH_TO_RESTRICT)))
            terminal_notice("`%s` remains, at %s:%u%s", each->text, each->source, each->line,
                            strcmp(each->source, where->accepted_rules.text) == 0
                                ? "; change the project's .stile.conf, and run `stile accept`"
                                : "");
    return STATUS_OK;
}

static status run(invocation *call) {
    CLEANUP(target_free) target unwanted = {0};
    TRY(target_parse(slice_of(call->operands[0]), &unwanted));
    CLEANUP(buffer_free) buffer removed = {0};
    // A linked worktree may have rules under its own path too.
    const char *files[] = {rule_change_file(call), call->home.worktree_rules.text};
    for (size_t i = 0; i < (files[0] == call->home.project_rules.text && file_stamp(files[1]) ? 2 : 1); i++) {
        size_t start = buffer_length(&removed);
        TRY(rule_edit_forget(&call->home, files[i], &unwanted, &removed));
        slice rules = slice_after(buffer_view(&removed), start);
        log_change_rules(&call->home, "rule_removed", rules, files[i], invocation_value(call, "reason"));
        TRY(print_removed(call, files[i], rules));
    }
    TRY(mention_remaining(&call->home, &unwanted));
    if (!buffer_length(&removed))
        return failure(STATUS_NOT_FOUND, "%s has no rule for %s; `stile rules` lists each rule with its file",
                       rule_change_file(call), unwanted.text);
    return STATUS_OK;
}

const command command_forget = {
    .name = "forget",
    .group = GROUP_RULES,
    .summary = "Remove the rules for a target",
    .operands = "TARGET",
    .least_operands = 1,
    .most_operands = 1,
    .flags = (const flag[]){{"project", NULL, "remove them from this project's rules", false},
                            {"reason", "TEXT", "keep this in the audit log", false},
                            {"client", "NAME", "for this client of `stile client add`", false},
                            {"json", NULL, "print one JSON object a removed rule", false},
                            {0}},
    .details = "Removes each allow, ask and deny rule with exactly this target. Exits 1 if there is none.\n",
    .example = "stile forget gist.github.com\n",
    .run = run,
};
