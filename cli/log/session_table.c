#include "cli/log/session_table.h"

#include "base/ascii.h"
#include "base/os/file.h"
#include "base/utf8.h"
#include "cli/log/view.h"
#include "cli/output.h"

enum { COMMAND_WIDTH = 100 };

static void put_started(const json_t *row, buffer *out) {
    log_view_time(json_member_text(row, "started"), out);
    buffer_truncate(out, size_min(buffer_length(out), strlen("2027-01-31 18:00")));
}

static void put_took(const json_t *row, buffer *out) {
    milliseconds started = 0, ended = 0;
    if (!clock_parse_time(json_member_text(row, "started"), &started) &&
        !clock_parse_time(json_member_text(row, "ended"), &ended) && ended >= started)
        clock_format_duration(ended - started, out);
}

static void put_end(const json_t *row, buffer *out) {
    slice state = json_member_text(row, "state");
    if (json_is_integer(json_object_get(row, "exit")))
        buffer_printf(out, "exit %lld", json_member_number(row, "exit"));
    else
        buffer_put(out, slice_is(state, "not_started") ? SLICE("not started") : state);
}

static void put_count(const json_t *row, const char *name, buffer *out) {
    if (json_is_integer(json_object_get(row, name)))
        buffer_printf(out, "%lld", json_member_number(row, name));
}

static void put_allowed(const json_t *row, buffer *out) {
    put_count(row, "allowed", out);
}

static void put_refused(const json_t *row, buffer *out) {
    put_count(row, "refused", out);
}

static void put_sent(const json_t *row, buffer *out) {
    if (json_is_integer(json_object_get(row, "bytes_up")))
        log_view_size((uint64_t)json_member_number(row, "bytes_up"), out);
}

static void put_project(const json_t *row, buffer *out) {
    slice path = json_member_text(row, "project");
    buffer_put(out, path.length > 1 ? slice_of(file_path_name(path.data)) : path);
}

static bool needs_no_quotes(char c) {
    return ascii_is_word(c) || slice_contains(SLICE("-+=.,:/@%*"), c);
}

// Quotes show where a word ends. They are for the eye, not for a shell.
static void put_words(const json_t *words, buffer *out) {
    for (size_t i = 0; i < json_array_size(words); i++) {
        slice word = json_view(json_array_get(words, i));
        const char *quote = word.length && slice_all(word, needs_no_quotes) ? ""
                            : slice_contains(word, '\'')                    ? "\""
                                                                            : "'";
        buffer_printf(out, "%s%s%.*s%s", i ? " " : "", quote, SLICE_ARGS(word), quote);
    }
}

static void put_command(const json_t *row, buffer *out) {
    if (slice_is(json_member_text(row, "kind"), "serve"))
        buffer_put_text(out, "(stile serve)");
    put_words(json_object_get(row, "command"), out);
    slice rest = buffer_view(out);
    for (size_t shown = 0; rest.length && shown < COMMAND_WIDTH; shown++)
        utf8_take(&rest);
    buffer_truncate(out, buffer_length(out) - rest.length);
    if (rest.length || json_is_true(json_object_get(row, "command_cut")))
        buffer_put_text(out, "...");
}

static void put_session(const json_t *row, buffer *out) {
    buffer_put(out, json_member_text(row, "session"));
}

static const struct {
    const char *heading;
    void (*put)(const json_t *row, buffer *out); // nothing, if it is not known
} columns[] = {
    {"SESSION", put_session}, {"STARTED", put_started}, {"TOOK", put_took},
    {"END", put_end},         {"ALLOWED", put_allowed}, {"REFUSED", put_refused},
    {"SENT", put_sent},       {"PROJECT", put_project}, {"COMMAND", put_command},
};

status session_table_print(const json_t *rows) {
    CLEANUP(output_table_free) output_table table = {0};
    for (size_t column = 0; column < COUNT(columns); column++)
        output_table_cell(&table, "%s", columns[column].heading);
    output_table_end_row(&table);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        for (size_t column = 0; column < COUNT(columns); column++) {
            CLEANUP(buffer_free) buffer cell = {0};
            columns[column].put(json_array_get(rows, i), &cell);
            TRY(buffer_status(&cell));
            output_table_cell(&table, "%s", buffer_length(&cell) ? buffer_text(&cell) : "-");
        }
        output_table_end_row(&table);
    }
    return output_table_print(&table);
}
