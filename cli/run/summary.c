#include "cli/run/summary.h"

#include "audit/tally.h"
#include "base/os/terminal.h"
#include "cli/log/view.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum { REPORT_VERSION = 1, ROWS_SHOWN = 8 };

typedef void row_describer(const json_t *row, buffer *out);

static void describe_place(const json_t *row, buffer *out) {
    slice name = json_member_text(row, "host");
    unsigned long long port = tally_number(row, "port");
    if (!name.length)
        buffer_put_text(out, json_object_get(row, "signature") ? "a use of your ssh-agent"
                                                               : "a request with no host");
    else if (port == 443)
        terminal_escape(name, out);
    else
        buffer_printf(out, slice_contains(name, ':') ? "[%.*s]:%llu" : "%.*s:%llu", SLICE_ARGS(name), port);
}

static void describe_times(unsigned long long count, buffer *out) {
    if (count == 1)
        buffer_put_text(out, " once");
    else
        buffer_printf(out, " %llu times", count);
}

static void describe_host(const json_t *row, buffer *out) {
    unsigned long long count = tally_number(row, "count"), failed = tally_number(row, "failed");
    buffer_put_text(out, failed == count ? "failed   " : "reached  ");
    describe_place(row, out);
    describe_times(count, out);
    if (failed && failed < count)
        buffer_printf(out, " (%llu failed)", failed);
    buffer_put_text(out, ", sent ");
    log_view_size(tally_number(row, "bytes_up"), out);
    buffer_put_text(out, ", got ");
    log_view_size(tally_number(row, "bytes_down"), out);
}

static void describe_secret(const json_t *row, buffer *out) {
    buffer_put_text(out, "secret   ");
    terminal_escape(json_member_text(row, "name"), out);
    buffer_put_text(out, " used");
    describe_times(tally_number(row, "uses"), out);
    if (tally_number(row, "found"))
        buffer_put_text(out, "; the command has its real value, so rotate it");
}

static void describe_refusal(const json_t *row, buffer *out) {
    slice detail = json_member_text(row, "detail"), fix = json_member_text(row, "fix");
    buffer_put_text(out, "refused  ");
    describe_place(row, out);
    describe_times(tally_number(row, "count"), out);
    buffer_put_text(out, ": ");
    terminal_escape(slice_head(detail.length ? detail : json_member_text(row, "reason"), 400), out);
    if (fix.length && fix.length <= 400) {
        buffer_put_text(out, "\n           to allow it: ");
        terminal_escape(fix, out);
    }
}

static void describe_rows(const json_t *rows, row_describer *describe, buffer *out) {
    size_t count = json_array_size(rows);
    for (size_t i = 0; i < size_min(count, ROWS_SHOWN); i++) {
        buffer_put_text(out, "  ");
        describe(json_array_get(rows, i), out);
        buffer_put_byte(out, '\n');
    }
    if (count > ROWS_SHOWN)
        buffer_printf(out, "           and %zu more\n", count - ROWS_SHOWN);
}

// Lists every learned rule, with no prefix, so that the lines can be pasted into a rules file.
static void describe_learned(const json_t *rules, const summary_options *options, buffer *out) {
    if (!json_array_size(rules)) {
        buffer_put_text(out, "stile: this run needed no new rules\n");
        return;
    }
    buffer_put_text(out, "stile: this run needed these rules");
    if (!options->saves) {
        buffer_put_text(out, ". Add those that you trust to ");
        terminal_escape(slice_of(options->home->rules.text), out);
    }
    buffer_put_byte(out, '\n');
    for (size_t i = 0; i < json_array_size(rules); i++)
        buffer_printf(out, "%s\n", json_string_value(json_array_get(rules, i)));
}

static status print(const summary_options *options, const json_t *totals) {
    CLEANUP(buffer_free) buffer text = {0};
    describe_rows(json_object_get(totals, "hosts"), describe_host, &text);
    describe_rows(json_object_get(totals, "secrets"), describe_secret, &text);
    if (tally_number(totals, "signatures")) {
        buffer_put_text(&text, "  signed   with your ssh keys");
        describe_times(tally_number(totals, "signatures"), &text);
        buffer_put_byte(&text, '\n');
    }
    describe_rows(json_object_get(totals, "refusals"), describe_refusal, &text);
    if (tally_number(totals, "unlisted"))
        buffer_printf(&text, "  %llu more records are not counted here\n", tally_number(totals, "unlisted"));
    if (!buffer_length(&text))
        return buffer_status(&text);
    if (options->learning)
        describe_learned(json_object_get(totals, "learned"), options, &text);
    terminal_notice("this run's traffic (in full: stile log --session %s)", options->session);
    (void)fputs(buffer_text(&text), stderr);
    return buffer_status(&text);
}

static status write_report(const summary_options *options, json_t *totals) {
    OWNED(json_decref)
    json_t *report = json_pack("{si,ss,si,sb}", "version", REPORT_VERSION, "session", options->session,
                               "exit_code", options->exit_code, "learning", options->learning);
    if (json_object_update(report, totals))
        return failure_memory();
    CLEANUP(buffer_free) buffer text = {0};
    TRY(json_write(report, &text));
    buffer_put_byte(&text, '\n');
    TRY(buffer_status(&text));
    // Empty the report first: the command may have written to it under another name. A pipe gives EINVAL.
    if (ftruncate(options->report, 0) < 0 && errno != EINVAL)
        return failure_errno("cannot empty the report");
    status result = descriptor_write_all(options->report, buffer_view(&text));
    return result ? failure(result, "the report is incomplete: %s", status_message()) : STATUS_OK;
}

status summary_finish(const summary_options *options, bool *refused) {
    OWNED(json_decref) json_t *totals = NULL;
    // A log that cannot be read does not show that nothing was refused.
    *refused = true;
    bool whole = false;
    TRY(tally_session(options->home, options->session, &totals, &whole));
    *refused = !whole || tally_number(totals, "refused") > 0;
    TRY(print(options, totals));
    if (!whole)
        terminal_notice("this run's log lost records, so more may have been reached or refused; see whether "
                        "the disk is full, or the log was deleted");
    return options->report < 0 ? STATUS_OK : write_report(options, totals);
}
