#include "audit/log_project.h"
#include "base/os/terminal.h"
#include "cli/command.h"
#include "cli/log/filter.h"
#include "cli/log/fold.h"
#include "cli/log/summary.h"
#include "cli/run/from_inside.h"

#include <stdio.h>
#include <unistd.h>
#include <uv.h>

enum { FOLLOW_PAUSE = 200 };

typedef struct {
    bool json, summarise;
    bool live; // what was there at the start has been shown
    log_filter filter;
    log_project project; // for --project; otherwise its `where` is NULL
    log_fold fold;
    log_summary summary;
} listing;

static void listing_free(listing *self) {
    log_filter_free(&self->filter);
    log_project_free(&self->project);
    log_fold_free(&self->fold);
    log_summary_free(&self->summary);
}

static status show(listing *self, slice record) {
    if (self->summarise)
        return log_summary_add(&self->summary, record);
    return self->json ? log_print_json(record) : log_fold_add(&self->fold, record);
}

// A record of something still open is held, in an object by id, until it is known whether its end follows.
static status take(listing *self, const log_line *line) {
    bool concerns = true;
    TRY(self->project.where ? log_project_sift(&self->project, line, &concerns) : STATUS_OK);
    if (!concerns)
        return STATUS_OK;
    json_t *open = *line->context;
    if (json_object_size(open) && !log_filter_is_past(&self->filter, line->text)) {
        slice id = log_member(line->text, "id");
        json_member_remove(open, id);
    }
    if (!log_filter_passes(&self->filter, line->text))
        return STATUS_OK;
    if (self->live || !log_member(line->text, "open").length)
        return show(self, line->text);
    slice id = log_member(line->text, "id");
    open = *line->context = open ? open : json_object();
    return json_member_set(open, id, json_from_slice(line->text)) ? STATUS_OK : failure_memory();
}

static status show_still_open(listing *self, const log_reader *reader) {
    size_t cursor = 0;
    for (json_t *open = NULL; (open = log_reader_next_context(reader, &cursor));) {
        const char *id = NULL;
        json_t *record = NULL;
        json_object_foreach (open, id, record)
            TRY(show(self, json_view(record)));
        json_object_clear(open);
    }
    return STATUS_OK;
}

static status take_all(listing *self, log_reader *reader) {
    log_line line;
    status result = STATUS_OK;
    while ((result = log_reader_next(reader, &line)) == STATUS_OK)
        TRY(take(self, &line));
    if (result != STATUS_WAITING)
        return result;
    TRY(show_still_open(self, reader));
    return log_fold_flush(&self->fold);
}

static status show_from_inside(listing *self, const invocation *call) {
    if (!slice_is(self->filter.verdict, "deny") || invocation_has(call, "follow"))
        return failure(STATUS_INVALID,
                       "within `stile run`, only this run's refusals can be listed: stile log --denied");
    CLEANUP(buffer_free) buffer lines = {0};
    TRY(from_inside_list_refusals(&lines));
    for (slice rest = buffer_view(&lines); rest.length;) {
        slice line = slice_cut(&rest, '\n');
        TRY(log_filter_passes(&self->filter, line) ? show(self, line) : STATUS_OK);
    }
    return self->summarise ? log_summary_print(&self->summary, self->json) : log_fold_flush(&self->fold);
}

static void release(void *open) {
    json_decref(open);
}

static status run(invocation *call) {
    CLEANUP(listing_free)
    listing self = {.json = invocation_has(call, "json"), .summarise = invocation_has(call, "summary")};
    self.fold.colour = terminal_has_colour(STDOUT_FILENO);
    self.project.where = invocation_has(call, "project") ? &call->home : NULL;
    bool follow = invocation_has(call, "follow");
    if (self.summarise && (follow || invocation_has(call, "events")))
        return failure(STATUS_INVALID, "--summary adds up past traffic; leave out --follow and --events");
    TRY(log_filter_read(call, &self.filter));
    if (from_inside_a_run())
        return show_from_inside(&self, call);
    OWNED(log_reader_close) log_reader *reader = NULL;
    TRY(log_reader_open(&call->home, release, &reader));
    TRY(take_all(&self, reader));
    for (self.live = true; follow && fflush(stdout) == 0; uv_sleep(FOLLOW_PAUSE)) {
        TRY(log_reader_refresh(reader));
        TRY(take_all(&self, reader));
    }
    return self.summarise ? log_summary_print(&self.summary, self.json) : STATUS_OK;
}

const command command_log = {
    .name = "log",
    .group = GROUP_RECORDS,
    .summary = "Show what was sent where, and what was refused",
    .flags = (const flag[]){{"follow", NULL, "go on printing records as they come", false},
                            {"denied", NULL, "only refusals", false},
                            {"verdict", "WORD", "only traffic with this verdict: allow or deny", false},
                            {"host", "TARGET", "only this host, or *.name, a range or re:PATTERN", false},
                            {"session", "ID", "only sessions whose id starts with this", false},
                            {"project", NULL, "only this project's sessions and changes", false},
                            {"since", "TIME", "only from this time, or from this long ago", false},
                            {"until", "TIME", "only up to this time, or to this long ago", false},
                            {"summary", NULL, "totals for each host", false},
                            {"events", NULL, "every event, with starts, stops and reloads", false},
                            {"json", NULL, "one JSON object a line; only traffic, without --events", false},
                            {0}},
    .example = "stile log --denied --since 1h\nstile log --summary --since 2027-01-31\nstile log --project "
               "--follow --json\n",
    .run = run,
};
