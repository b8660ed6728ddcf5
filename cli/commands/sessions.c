#include "audit/sessions.h"
#include "base/os/terminal.h"
#include "cli/command.h"
#include "cli/log/filter.h"
#include "cli/log/session_table.h"
#include "cli/output.h"
#include "cli/run/from_inside.h"

static status run(invocation *call) {
    TRY(from_inside_refuse("a run cannot see the log"));
    sessions_query query = {.with_serve = invocation_has(call, "all"),
                            .only_project = invocation_has(call, "project")};
    TRY(log_filter_read_time(call, "since", &query.since));
    OWNED(json_decref) json_t *rows = NULL;
    TRY(sessions_list(&call->home, &query, &rows));
    if (invocation_has(call, "json")) {
        for (size_t i = 0; i < json_array_size(rows); i++)
            TRY(output_json(json_incref(json_array_get(rows, i))));
        return STATUS_OK;
    }
    if (json_array_size(rows))
        return session_table_print(rows);
    terminal_notice("the log has no %srun%s", query.only_project || query.since ? "such " : "",
                    query.with_serve ? "" : "; --all lists the sessions of `stile serve` too");
    return STATUS_OK;
}

const command command_sessions = {
    .name = "sessions",
    .group = GROUP_RECORDS,
    .summary = "List runs: what each ran, how it ended, and its traffic",
    .flags = (const flag[]){{"project", NULL, "only this project's", false},
                            {"since", "TIME", "only those running since this time, or this long ago", false},
                            {"all", NULL, "also the sessions of `stile serve`", false},
                            {"json", NULL, "print one JSON object a line", false},
                            {0}},
    .details = "The latest is last. `stile log --session ID` shows one in full.\n",
    .example = "stile sessions\nstile sessions --project --since 1d\nstile sessions --all --json\n",
    .run = run,
};
