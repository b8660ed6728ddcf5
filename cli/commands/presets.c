#include "cli/command.h"

#include "base/os/terminal.h"
#include "cli/output.h"
#include "config/presets.h"
#include "config/rule_files.h"
#include <unistd.h>

static status print_json(const preset *each, const rule_files *rules) {
    return output_json(json_pack("{ss so so sb}", "name", each->name, "summary",
                                 json_from_slice(each->summary), "text", json_from_slice(each->text), "used",
                                 rule_files_use(rules, each->name)));
}

static status run(invocation *call) {
    CLEANUP(rule_files_free) rule_files rules = {0};
    if (rule_files_load(&call->home, &rules))
        terminal_notice("%s", status_message());
    preset each;
    if (call->operand_count) {
        TRY(preset_find(slice_of(call->operands[0]), &each));
        return invocation_has(call, "json") ? print_json(&each, &rules)
                                            : descriptor_write_all(STDOUT_FILENO, each.text);
    }
    CLEANUP(output_table_free) output_table rows = {0};
    for (size_t i = 0; preset_at(i, &each); i++) {
        if (invocation_has(call, "json")) {
            TRY(print_json(&each, &rules));
            continue;
        }
        output_table_cell(&rows, "%s%s", each.name, rule_files_use(&rules, each.name) ? " (in use)" : "");
        output_table_cell(&rows, "%.*s", SLICE_ARGS(each.summary));
        output_table_end_row(&rows);
    }
    return output_table_print(&rows);
}

const command command_presets = {
    .name = "presets",
    .group = GROUP_RULES,
    .summary = "List the presets, or show one",
    .operands = "[NAME]",
    .most_operands = 1,
    .flags = (const flag[]){{"json", NULL, "print one JSON object a line", false}, {0}},
    .example = "stile presets\nstile presets claude\n",
    .run = run,
};
