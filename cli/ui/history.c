#include "cli/ui/history.h"

#include "audit/log_reader.h"
#include "base/arena.h"
#include "base/ascii.h"
#include "base/encoding.h"
#include "base/table.h"

enum { HISTORY_RECORDS = 2000 };

#define SECRETS "\"secrets\":["

// The early record of traffic whose end has not been read yet.
typedef struct {
    void **session;
    uint64_t id;
    size_t position;
} open_record;

typedef struct {
    buffer lines[HISTORY_RECORDS]; // a ring
    size_t seen;
    open_record open[HISTORY_RECORDS];
    size_t open_count;
    buffer words, text; // in lower case
    table outlined;     // the kinds of plain traffic that an outline has had
    arena memory;
} history;

static void history_free(history *self) {
    for (size_t i = 0; i < HISTORY_RECORDS; i++)
        buffer_free(&self->lines[i]);
    buffer_free(&self->words);
    buffer_free(&self->text);
    table_free(&self->outlined);
    arena_free(&self->memory);
    free(self);
}
DEFINE_OWNED(history, history_free)

static void lower(buffer *text) {
    char *bytes = buffer_edit(text);
    for (size_t i = 0; i < buffer_length(text); i++)
        bytes[i] = ascii_lower(bytes[i]);
}

// A traffic record has one kind of escape, \u00XX for a byte.
static void put_unescaped(slice written, buffer *out) {
    while (written.length) {
        buffer_put(out, slice_cut(&written, '\\'));
        if (slice_skip(&written, SLICE("u00")) && !hex_decode(slice_take(&written, 2), out))
            break;
    }
    buffer_put_byte(out, ' ');
}

// The strings of a list, as written. `opening` is the member's name, up to the bracket.
static slice find_list(slice record, const char *opening) {
    slice rest = slice_after(record, slice_find(record, slice_of(opening)));
    return slice_skip(&rest, slice_of(opening)) ? rest : SLICE("");
}

static bool next_item(slice *rest, slice *out) {
    if (!slice_skip(rest, SLICE("\"")))
        return false;
    *out = slice_cut(rest, '"');
    slice_skip(rest, SLICE(","));
    return true;
}

static void put_list(slice record, const char *opening, buffer *out) {
    for (slice rest = find_list(record, opening), item; next_item(&rest, &item);)
        put_unescaped(item, out);
}

static bool was_swapped(slice record, slice name) {
    for (slice rest = find_list(record, SECRETS), item; next_item(&rest, &item);)
        if (slice_equal(item, name))
            return true;
    return false;
}

// The words of the page's badges.
static void put_findings(slice record, buffer *out) {
    for (slice rest = find_list(record, "\"found\":["), name; next_item(&rest, &name);)
        buffer_printf(out, "real %.*s %s ", SLICE_ARGS(name),
                      was_swapped(record, name) ? "exposed" : "caught");
    if (log_member(record, "guarded").length)
        buffer_put_text(out, "guarded ");
}

static void put_destination(slice record, buffer *out) {
    buffer_printf(out, "%.*s:%.*s ", SLICE_ARGS(log_member(record, "host")),
                  SLICE_ARGS(log_member(record, "port")));
}

static void put_searchable(slice record, buffer *out) {
    static const char *const texts[] = {"method", "path", "reason"};
    static const char *const lists[] = {SECRETS, "\"actions\":[", "\"guarded\":["};
    put_destination(record, out);
    if (log_number(record, "status"))
        put_unescaped(log_member(record, "status"), out);
    if (!log_member(record, "method").length)
        put_unescaped(log_member(record, "event"), out);
    slice client = log_member(record, "client");
    if (client.length && !slice_is(client, "local"))
        buffer_printf(out, "client %.*s ", SLICE_ARGS(client));
    for (size_t i = 0; i < COUNT(texts); i++)
        put_unescaped(log_member(record, texts[i]), out);
    for (size_t i = 0; i < COUNT(lists); i++)
        put_list(record, lists[i], out);
    put_findings(record, out);
}

static bool has_words(history *self, slice record) {
    buffer_clear(&self->text);
    put_searchable(record, &self->text);
    lower(&self->text);
    for (slice rest = buffer_view(&self->words), word; (word = slice_next_word(&rest)).length;)
        if (slice_find(buffer_view(&self->text), word) == SLICE_NOWHERE)
            return false;
    return true;
}

static bool has_member(slice record, const char *name, slice wanted) {
    return !wanted.length || slice_equal(log_member(record, name), wanted);
}

static bool matches(history *self, const history_query *query, slice record) {
    return log_member(record, "verdict").length && has_member(record, "verdict", query->verdict) &&
           has_member(record, "host", query->host) && (!query->words.length || has_words(self, record));
}

// An early record does not use up its kind's place in the outline, as its end will replace it.
static status check_outline(history *self, slice record, bool *is_wanted) {
    slice verdict = log_member(record, "verdict");
    *is_wanted =
        slice_is(verdict, "deny") || slice_list_has(SLICE("answer,revoke"), log_member(record, "event"));
    if (*is_wanted || !verdict.length)
        return STATUS_OK;
    *is_wanted = log_member(record, "actions").length || log_member(record, "found").length ||
                 log_member(record, "guarded").length;
    if (*is_wanted || log_member(record, "quiet").length)
        return STATUS_OK;
    buffer_clear(&self->text);
    put_destination(record, &self->text);
    put_unescaped(log_member(record, "reason"), &self->text);
    put_list(record, SECRETS, &self->text);
    TRY(buffer_status(&self->text));
    *is_wanted = !table_get(&self->outlined, buffer_view(&self->text));
    if (!*is_wanted || log_member(record, "open").length)
        return STATUS_OK;
    slice kind;
    TRY(arena_copy(&self->memory, buffer_view(&self->text), &kind));
    return table_put(&self->outlined, kind, self);
}

// An end replaces its early record even if it does not match, or the page would take the traffic to be open.
static void drop_early_record(history *self, const log_line *line) {
    uint64_t id = log_number(line->text, "id");
    bool is_end = log_member(line->text, "verdict").length && !log_member(line->text, "open").length;
    for (size_t i = self->open_count; i-- > 0;) {
        const open_record *each = &self->open[i];
        bool is_gone = self->seen - each->position >= HISTORY_RECORDS;
        bool has_ended = is_end && each->session == line->context && each->id == id;
        if (has_ended && self->seen - each->position <= HISTORY_RECORDS)
            buffer_clear(&self->lines[each->position % HISTORY_RECORDS]);
        if (is_gone || has_ended)
            self->open[i] = self->open[--self->open_count];
    }
}

static status take(history *self, const history_query *query, const log_line *line) {
    if (self->open_count)
        drop_early_record(self, line);
    bool is_wanted = !query->is_outline && matches(self, query, line->text);
    TRY(query->is_outline ? check_outline(self, line->text, &is_wanted) : STATUS_OK);
    if (!is_wanted)
        return STATUS_OK;
    if (log_member(line->text, "open").length)
        self->open[self->open_count++] =
            (open_record){line->context, log_number(line->text, "id"), self->seen};
    buffer *oldest = &self->lines[self->seen++ % HISTORY_RECORDS];
    buffer_clear(oldest);
    buffer_put(oldest, line->text);
    buffer_put_byte(oldest, '\n');
    return buffer_status(oldest);
}

status history_search(const home *where, const history_query *query, buffer *out) {
    OWNED(history_free) history *self = calloc(1, sizeof *self);
    if (!self)
        return failure_memory();
    buffer_put(&self->words, query->words);
    lower(&self->words);
    TRY(buffer_status(&self->words));
    OWNED(log_reader_close) log_reader *reader = NULL;
    TRY(query->session ? log_reader_open_session(where, query->session, &reader)
                       : log_reader_open(where, NULL, &reader));
    log_line line;
    status result = STATUS_OK;
    while ((result = log_reader_next(reader, &line)) == STATUS_OK)
        TRY(take(self, query, &line));
    TRY(result == STATUS_WAITING ? STATUS_OK : result);
    for (size_t i = 0; i < HISTORY_RECORDS; i++)
        buffer_put(out, buffer_view(&self->lines[(self->seen + i) % HISTORY_RECORDS]));
    if (self->seen > HISTORY_RECORDS)
        buffer_put_text(out, "{\"older\":true}\n");
    return buffer_status(out);
}
