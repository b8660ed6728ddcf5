#include "cli/log/fold.h"

#include "audit/log_reader.h"
#include "base/os/terminal.h"
#include "cli/log/view.h"

#include <stdio.h>

static status leave_out(void) {
    terminal_notice("a damaged record was left out; `stile log verify` says where");
    return STATUS_OK;
}

static status print_line(slice line) {
    return printf("%.*s\n", SLICE_ARGS(line)) < 0 ? failure_errno("cannot write the output") : STATUS_OK;
}

static bool is_printable(char c) {
    return c >= ' ' && c < 0x7f;
}

status log_print_json(slice record) {
    return slice_all(record, is_printable) && slice_ends_with(record, SLICE("\"}")) ? print_line(record)
                                                                                    : leave_out();
}

static slice span(slice record, slice from, slice to) {
    record = slice_after(record, slice_find(record, from));
    return slice_head(record, slice_find(record, to));
}

static slice decision_of(slice record) {
    return span(record, SLICE("\"verdict\":"), SLICE("\"bytes_up\":"));
}

static slice request_of(slice record) {
    return span(record, SLICE("\"method\":"), SLICE("\"mac\":"));
}

// Between them, the two spans hold all that a record of traffic says but its times and sizes.
static bool is_repeat(slice a, slice b) {
    slice decision = decision_of(a);
    return decision.length && slice_equal(decision, decision_of(b)) &&
           slice_equal(request_of(a), request_of(b)) &&
           slice_equal(log_member(a, "open"), log_member(b, "open"));
}

status log_fold_flush(log_fold *self) {
    uint64_t count = self->count;
    if (!count)
        return STATUS_OK;
    self->count = 0;
    OWNED(json_decref) json_t *record = NULL;
    if (log_view_read(buffer_view(&self->first), &record))
        return leave_out();
    json_integer_set(json_object_get(record, "bytes_up"), (json_int_t)self->bytes_up);
    json_integer_set(json_object_get(record, "bytes_down"), (json_int_t)self->bytes_down);
    CLEANUP(buffer_free) buffer line = {0};
    log_view_describe(record, self->colour, &line);
    if (count > 1) {
        buffer_printf(&line, "  (%llu times, to ", (unsigned long long)count);
        log_view_time(buffer_view(&self->last_time), &line);
        buffer_put_byte(&line, ')');
    }
    TRY(buffer_status(&line));
    return print_line(buffer_view(&line));
}

status log_fold_add(log_fold *self, slice record) {
    if (self->count && is_repeat(buffer_view(&self->first), record)) {
        buffer_clear(&self->last_time);
        buffer_put(&self->last_time, log_member(record, "time"));
    } else {
        TRY(log_fold_flush(self));
        buffer_clear(&self->first);
        buffer_put(&self->first, record);
        self->bytes_up = self->bytes_down = 0;
    }
    self->count++;
    self->bytes_up += log_number(record, "bytes_up");
    self->bytes_down += log_number(record, "bytes_down");
    return buffer_status(&self->first);
}

void log_fold_free(log_fold *self) {
    buffer_free(&self->first);
    buffer_free(&self->last_time);
}
