#include "cli/ui/history.h"

#include "audit/log_reader.h"
#include "base/ascii.h"
#include "base/encoding.h"

enum { HISTORY_RECORDS = 2000 };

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
} history;

static void history_free(history *self) {
    for (size_t i = 0; i < HISTORY_RECORDS; i++)
        buffer_free(&self->lines[i]);
    buffer_free(&self->words);
    buffer_free(&self->text);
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

// `opening` is the member's name, up to the bracket.
static void put_list(slice record, slice opening, buffer *out) {
    slice rest = slice_after(record, slice_find(record, opening));
    for (bool more = slice_skip(&rest, opening); more && slice_skip(&rest, SLICE("\""));
         more = slice_skip(&rest, SLICE(",")))
        put_unescaped(slice_cut(&rest, '"'), out);
}

static void put_searchable(slice record, buffer *out) {
    static const char *const texts[] = {"method", "path", "reason"};
    static const char *const lists[] = {"\"secrets\":[", "\"actions\":[", "\"found\":[", "\"guarded\":["};
    buffer_printf(out, "%.*s:%.*s ", SLICE_ARGS(log_member(record, "host")),
                  SLICE_ARGS(log_member(record, "port")));
    if (log_number(record, "status"))
        put_unescaped(log_member(record, "status"), out);
    if (!log_member(record, "method").length)
        put_unescaped(log_member(record, "event"), out);
    if (!slice_is(log_member(record, "client"), "local"))
        put_unescaped(log_member(record, "client"), out);
    for (size_t i = 0; i < COUNT(texts); i++)
        put_unescaped(log_member(record, texts[i]), out);
    for (size_t i = 0; i < COUNT(lists); i++)
        put_list(record, slice_of(lists[i]), out);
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
    if (!matches(self, query, line->text))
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
