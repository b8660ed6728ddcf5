#include "audit/log_check.h"

#include "audit/audit_format.h"
#include "base/os/terminal.h"

typedef unsigned long long number; // as printf takes it

// Records that were not where they belong. They were removed, unless one turns up later.
typedef struct {
    number first, last; // 0 for none
    buffer where;       // FILE:LINE of the record that came instead
    bool starts_file;
} gap;

struct log_check {
    log_tally *tally;
    audit_chain *chain;
    number expected;
    gap missing;
    bool unsealed; // such records have begun, and only they may follow
    bool stopped;  // after a change, nothing more can be said
};

status log_check_new(log_tally *tally, log_check **out) {
    if (!(*out = calloc(1, sizeof **out)))
        return failure_memory();
    **out = (log_check){.tally = tally, .expected = 1};
    return STATUS_OK;
}

bool log_check_needs_key(const log_line *line) {
    return !slice_is(line->session, AUDIT_COMMANDS) || !audit_awaits_seal(line->text);
}

void log_check_finish(log_check *self) {
    gap *missing = &self->missing;
    if (!missing->first)
        return;
    const char *where = buffer_text(&missing->where);
    const char *hint = missing->starts_file && missing->first != missing->last
                           ? ", as when an earlier file of the session is deleted"
                           : "";
    if (missing->first == missing->last)
        terminal_notice("%s: record %llu was removed from before this line", where, missing->first);
    else
        terminal_notice("%s: records %llu to %llu were removed from before this line%s", where,
                        missing->first, missing->last, hint);
    self->tally->faults++;
    missing->first = missing->last = 0;
}

static void stop(log_check *self) {
    self->tally->faults++;
    self->stopped = true;
}

static void report(log_check *self, const log_line *line, number record, const char *fate) {
    log_check_finish(self);
    terminal_notice("%s:%zu: record %llu %s", line->path, line->number, record, fate);
    stop(self);
}

static void report_reordered(log_check *self, const log_line *line, number found) {
    gap *missing = &self->missing;
    terminal_notice("%s: records were reordered: record %llu stands in the place of record %llu, and before "
                    "record %llu (%s:%zu)",
                    buffer_text(&missing->where), missing->last + 1, missing->first, found, line->path,
                    line->number);
    missing->first = missing->last = 0;
    stop(self);
}

// Whether the line would fit the chain, were its own number the one expected.
static bool was_renumbered(log_check *self, slice line) {
    CLEANUP(buffer_free) buffer mended = {0};
    slice version = slice_cut(&line, ',');
    slice_cut(&line, ',');
    buffer_printf(&mended, "%.*s,\"seq\":%llu,%.*s", SLICE_ARGS(version), self->expected, SLICE_ARGS(line));
    return self->chain && audit_chain_check(self->chain, buffer_view(&mended));
}

// The record after a gap cannot be checked, for want of the link before it. Those after that can.
static void cross_gap(log_check *self, const log_line *line, number found) {
    log_check_finish(self);
    buffer_clear(&self->missing.where);
    buffer_printf(&self->missing.where, "%s:%zu", line->path, line->number);
    self->missing.first = self->expected;
    self->missing.last = found - 1;
    self->missing.starts_file = line->number == 1;
    self->expected = found + 1;
    if (log_check_needs_key(line) && !audit_chain_resume(self->chain, line->text))
        report(self, line, found, "was changed");
}

static void explain_misfit(log_check *self, const log_line *line, number found) {
    slice session = log_member(line->text, "session");
    if (found && session.length && !slice_equal(session, line->session)) {
        char fate[128];
        text_format(fate, sizeof fate, "was moved here from session %.*s", SLICE_ARGS(session));
        report(self, line, found, fate);
    } else if (!found || found == self->expected || was_renumbered(self, line->text)) {
        report(self, line, self->expected, "was changed");
    } else if (found > self->expected) {
        cross_gap(self, line, found);
    } else if (found >= self->missing.first && found <= self->missing.last) {
        report_reordered(self, line, found);
    } else {
        report(self, line, found, "was repeated, or reordered");
    }
}

status log_check_line(log_check *self, const log_line *line, const secret_value *key) {
    if (self->stopped)
        return STATUS_OK;
    bool sealed = log_check_needs_key(line);
    if (sealed && !self->chain)
        TRY(audit_chain_new(key, &self->chain));
    number found = audit_sequence(line->text);
    bool in_place = found == self->expected && slice_equal(log_member(line->text, "session"), line->session);
    if (in_place && sealed && self->unsealed) {
        report(self, line, found, "is sealed, so the one before it was changed: it has no seal");
    } else if (in_place && (!sealed || audit_chain_check(self->chain, line->text))) {
        self->expected++;
        self->unsealed = !sealed;
        ++*(sealed ? &self->tally->intact : &self->tally->unsealed);
    } else {
        explain_misfit(self, line, found);
    }
    return STATUS_OK;
}

void log_check_free(log_check *self) {
    if (self->chain)
        audit_chain_free(self->chain);
    buffer_free(&self->missing.where);
    free(self);
}
