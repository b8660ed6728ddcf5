#include "cli/log/summary.h"

#include "audit/log_reader.h"
#include "cli/log/view.h"
#include "cli/output.h"

typedef struct host_total {
    slice host;
    uint64_t allowed, denied, bytes_up, bytes_down;
    char last[sizeof "2027-01-31T18:00:00.000Z"];
} host_total;

static status find_total(log_summary *self, slice name, host_total **out) {
    if ((*out = table_get(&self->by_host, name)))
        return STATUS_OK;
    host_total **grown = arena_grow(&self->memory, self->totals, self->count, sizeof(host_total *));
    if (!grown || !(*out = arena_allocate(&self->memory, sizeof **out)))
        return failure_memory();
    self->totals = grown;
    self->totals[self->count++] = *out;
    TRY(arena_copy(&self->memory, name, &(*out)->host));
    return table_put(&self->by_host, (*out)->host, *out);
}

status log_summary_add(log_summary *self, slice record) {
    if (log_member(record, "quiet").length)
        return STATUS_OK;
    host_total *total = NULL;
    TRY(find_total(self, log_member(record, "host"), &total));
    if (slice_is(log_member(record, "verdict"), "deny"))
        total->denied++;
    else
        total->allowed++;
    total->bytes_up += log_number(record, "bytes_up");
    total->bytes_down += log_number(record, "bytes_down");
    slice time = slice_head(log_member(record, "time"), sizeof total->last - 1);
    if (memcmp(time.data, total->last, time.length) > 0)
        bytes_copy(total->last, sizeof total->last, time);
    return STATUS_OK;
}

static int compare_totals(const void *left, const void *right) {
    const host_total *a = *(host_total *const *)left, *b = *(host_total *const *)right;
    if (a->bytes_up != b->bytes_up)
        return a->bytes_up > b->bytes_up ? -1 : 1;
    return strcmp(a->host.data, b->host.data);
}

static json_t *total_to_json(const host_total *total) {
    return json_pack("{so,sI,sI,sI,sI,so}", "host", json_from_slice(total->host), "allowed",
                     (json_int_t)total->allowed, "denied", (json_int_t)total->denied, "bytes_up",
                     (json_int_t)total->bytes_up, "bytes_down", (json_int_t)total->bytes_down, "last",
                     json_from_slice(slice_of(total->last)));
}

static void add_row(output_table *rows, const host_total *total) {
    CLEANUP(buffer_free) buffer sent = {0}, got = {0}, last = {0};
    log_view_size(total->bytes_up, &sent);
    log_view_size(total->bytes_down, &got);
    log_view_time(slice_of(total->last), &last);
    output_table_cell(rows, "%s", total->host.length ? total->host.data : "(no host)");
    output_table_cell(rows, "%llu", (unsigned long long)total->allowed);
    output_table_cell(rows, "%llu", (unsigned long long)total->denied);
    output_table_cell(rows, "%s", buffer_text(&sent));
    output_table_cell(rows, "%s", buffer_text(&got));
    output_table_cell(rows, "%s", buffer_text(&last));
    output_table_end_row(rows);
}

static status print_table(const log_summary *self) {
    static const char *const headings[] = {"HOST", "ALLOWED", "DENIED", "SENT", "GOT", "LAST"};
    CLEANUP(output_table_free) output_table rows = {0};
    for (size_t i = 0; i < COUNT(headings); i++)
        output_table_cell(&rows, "%s", headings[i]);
    output_table_end_row(&rows);
    for (size_t i = 0; i < self->count; i++)
        add_row(&rows, self->totals[i]);
    return output_table_print(&rows);
}

status log_summary_print(log_summary *self, bool json) {
    if (!self->count)
        return STATUS_OK;
    qsort(self->totals, self->count, sizeof(host_total *), compare_totals);
    if (!json)
        return print_table(self);
    for (size_t i = 0; i < self->count; i++)
        TRY(output_json(total_to_json(self->totals[i])));
    return STATUS_OK;
}

void log_summary_free(log_summary *self) {
    table_free(&self->by_host);
    arena_free(&self->memory);
}
