#include "base/terminal.h"
#include "cli/command.h"
#include "cli/log_reader.h"
#include "cli/log_view.h"

#include <stdio.h>
#include <unistd.h>
#include <uv.h>

enum { FOLLOW_PAUSE = 200 };

typedef struct {
    bool json, denied, events, colour;
    bool live; // what was there at the start has been shown
} choices;

static bool is_printable(char c) {
    return c >= ' ' && c < 0x7f;
}

static status print(const choices *chosen, slice record) {
    CLEANUP(buffer_free) buffer line = {0};
    OWNED(json_decref) json_t *parsed = NULL;
    if (chosen->json && slice_all(record, is_printable) && slice_ends_with(record, SLICE("\"}"))) {
        buffer_put(&line, record);
    } else if (!chosen->json && json_parse(record, &parsed) == STATUS_OK) {
        log_view_describe(parsed, chosen->colour, &line);
    } else {
        terminal_notice("a damaged record was left out; `stile log verify` says where");
        return STATUS_OK;
    }
    TRY(buffer_status(&line));
    return puts(buffer_text(&line)) < 0 ? failure_errno("cannot write the output") : STATUS_OK;
}

// A record of something still open is held, in an object by id, until it is known whether its end follows.
static status take(const choices *chosen, const log_line *line) {
    slice verdict = log_member(line->text, "verdict");
    if (chosen->denied ? !slice_is(verdict, "deny") : !verdict.length && !chosen->events)
        return STATUS_OK;
    slice id = log_member(line->text, "id");
    json_t *open = *line->context;
    if (!chosen->live && log_member(line->text, "open").length) {
        open = *line->context = open ? open : json_object();
        return json_object_setn_new(open, id.data, id.length, json_from_slice(line->text)) ? failure_memory()
                                                                                           : STATUS_OK;
    }
    if (verdict.length && json_object_size(open))
        json_object_deln(open, id.data, id.length);
    return print(chosen, line->text);
}

static status take_all(log_reader *reader, const choices *chosen) {
    for (;;) {
        log_line line;
        status result = log_reader_next(reader, &line);
        if (result)
            return result == STATUS_WAITING ? STATUS_OK : result;
        TRY(take(chosen, &line));
    }
}

static status print_still_open(const log_reader *reader, const choices *chosen) {
    size_t cursor = 0;
    for (json_t *open = NULL; (open = log_reader_next_context(reader, &cursor));) {
        const char *id = NULL;
        json_t *record = NULL;
        json_object_foreach (open, id, record)
            TRY(print(chosen, json_view(record)));
    }
    return STATUS_OK;
}

static void release(void *open) {
    json_decref(open);
}

static status run(invocation *call) {
    choices chosen = {invocation_has(call, "json"), invocation_has(call, "denied"),
                      invocation_has(call, "events"), terminal_has_colour(STDOUT_FILENO), false};
    OWNED(log_reader_close) log_reader *reader = NULL;
    TRY(log_reader_open(&call->home, release, &reader));
    TRY(take_all(reader, &chosen));
    TRY(print_still_open(reader, &chosen));
    for (chosen.live = true; invocation_has(call, "follow") && fflush(stdout) == 0; uv_sleep(FOLLOW_PAUSE)) {
        TRY(log_reader_refresh(reader));
        TRY(take_all(reader, &chosen));
    }
    return STATUS_OK;
}

const command command_log = {
    .name = "log",
    .group = GROUP_RECORDS,
    .summary = "Show what was sent where, and what was refused",
    .flags = (const flag[]){{"follow", NULL, "go on printing records as they come", false},
                            {"denied", NULL, "only refusals", false},
                            {"events", NULL, "also starts, stops and reloads", false},
                            {"json", NULL, "one JSON object a line", false},
                            {0}},
    .example = "stile log --denied\nstile log --follow --json\n",
    .run = run,
};
