#include "proxy/keeper/credentials/secret_activity.h"

#include "audit/last_use.h"
#include "base/os/terminal.h"

#define NOTICE_GAP MINUTES(10) // for each subject

// Rate-limits notices, so that an agent cannot fill the owner's terminal. The log still has every request.
static bool is_news(secret_activity *self, slice subject) {
    milliseconds last = time_table_get(&self->last_notice, subject);
    return (!last || clock_steady() - last >= NOTICE_GAP) &&
           time_table_put(&self->last_notice, subject, clock_steady());
}

void secret_activity_note_traffic(secret_activity *self, const traffic *record) {
    self->is_unsaved |= record->secrets.length > 0;
    for (slice names = record->secrets; names.length;)
        time_table_put(&self->last_used, slice_cut(&names, ','), record->started);
    for (slice names = record->found, name; (name = slice_cut(&names, ',')).length;)
        if (is_news(self, name))
            terminal_notice(
                "the agent holds the real value of %.*s, and put it in a request to %.*s; replace that key",
                SLICE_ARGS(name), SLICE_ARGS(record->host));
    for (slice names = record->guarded, name; (name = slice_cut(&names, ',')).length;)
        if (is_news(self, name))
            terminal_notice(
                "the agent put something guarded, from %.*s, in a request to %.*s; it was held back",
                SLICE_ARGS(name), SLICE_ARGS(record->host));
}

void secret_activity_note_stall(secret_activity *self, const host *name, bool is_upload, unsigned held) {
    if (is_news(self, SLICE("a stalled stream")))
        terminal_notice("holding back the last %u bytes of a stream %s %s until more come, as they could "
                        "start a secret; if the agent hangs, end each message with a line end, or use a "
                        "`tunnel` rule for a host that needs no secret",
                        held, is_upload ? "to" : "from", name->text);
}

void secret_activity_save(secret_activity *self, const home *where, const secret_list *secrets) {
    if (self->is_unsaved)
        self->is_unsaved = last_use_save(where, secrets, &self->last_used) != STATUS_OK;
}

void secret_activity_free(secret_activity *self) {
    time_table_free(&self->last_used);
    time_table_free(&self->last_notice);
}
