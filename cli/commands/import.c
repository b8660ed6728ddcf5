#include "cli/command.h"

#include "base/os/terminal.h"
#include "cli/log/change.h"
#include "cli/rule_change.h"
#include "config/agent_path.h"
#include "config/import/overrides.h"
#include "config/import/rule_import.h"
#include "config/rule_edit.h"
#include "reader/host_list.h"
#include <stdio.h>

// A protection in this project's rules does nothing for a rule that holds in every project.
static status load_rules_beside(const invocation *call, rule_files *out) {
    home where = call->home;
    if (strcmp(rule_change_file(call), where.project_rules.text) != 0) {
        where.project_rules = where.rules;
        where.accepted_rules.text[0] = '\0';
    }
    where.worktree_rules = where.project_rules;
    return rule_files_load(&where, out);
}

static status translate(const invocation *call, const char *path, rule_import *out) {
    CLEANUP(buffer_free) buffer text = {.ceiling = 1 << 20}, records = {0};
    CLEANUP(rule_files_free) rule_files beside = {0}, here = {0};
    TRY(rule_files_load(&call->home, &here));
    TRY(load_rules_beside(call, &beside));
    if (agent_path_read((agent_reach){&call->home, &here}, path, LINKS_WITHIN, &text))
        return STATUS_INVALID;
    if (host_list_read(slice_of(file_path_name(path)), buffer_view(&text), &records) ||
        rule_import_make(buffer_view(&records), &beside, out))
        return failure(STATUS_INVALID, "cannot import %s: %s", path, status_message());
    return import_find_overrides(here.policy, buffer_view(&out->lines), clock_wall(), out->remarks);
}

static status run(invocation *call) {
    const char *path = call->operands[0], *file = rule_change_file(call), *remark = NULL;
    CLEANUP(rule_import_free) rule_import made = {0};
    TRY(translate(call, path, &made));
    json_t *unused = NULL;
    json_object_foreach (made.remarks, remark, unused)
        terminal_notice("%s", remark);
    if (!buffer_length(&made.lines))
        return failure(STATUS_INVALID, "%s has no host that stile can import; see `stile import --help`",
                       path);
    bool changed = false;
    if (!invocation_has(call, "dry-run")) {
        TRY(rule_edit_add_lines(&call->home, file, buffer_view(&made.lines), &changed));
        terminal_notice("%s %s", changed ? "saved in" : "already in", file);
    }
    if (changed)
        log_change_rules(&call->home, "rule_added", buffer_view(&made.lines), file, NULL);
    (void)fputs(buffer_text(&made.lines), stdout);
    return STATUS_OK;
}

const command command_import = {
    .name = "import",
    .group = GROUP_RULES,
    .summary = "Add another tool's allowlist to the rules",
    .operands = "FILE",
    .least_operands = 1,
    .most_operands = 1,
    .flags = (const flag[]){{"dry-run", NULL, "print the rules, and save nothing", false},
                            {"project", NULL, "only in this repository or directory", false},
                            {"client", "NAME", "for this client of `stile client add`", false},
                            {0}},
    .details =
        "FILE has the settings of Claude Code, sandbox-runtime, Codex, Copilot, Cursor, Gemini or Squid,\n"
        "stile's own rules, or one host a line. It prints the rules, and says what it could not carry\n"
        "over. It allows no host that the file did not. Squid's limits on clients are not carried over,\n"
        "so a host that only some clients could reach is allowed to all.\n",
    .example = "stile import ~/.claude/settings.json\n",
    .run = run,
};
