#include "cli/doctor/openings.h"

#include "cli/output.h"

#include <stdio.h>

static const char *const checks[OPEN_KINDS] = {
    [OPEN_STRICT] = "strict",
    [OPEN_BROAD] = "broad",
    [OPEN_TO_ANYONE] = "open_host",
    [OPEN_SOCKET] = "socket",
    [OPEN_CREDENTIAL_FILES] = "key_files",
    [OPEN_LOCK] = "lock",
    [OPEN_GUARD] = "guard",
    [OPEN_CREDENTIALS] = "credentials",
    [OPEN_MODEL] = "model",
    [OPEN_UNINSPECTED] = "uninspected",
    [OPEN_PUSH] = "push",
    [OPEN_ENVIRONMENT] = "environment",
    [OPEN_FOREIGN] = "foreign",
    [OPEN_FOLDER] = "folder",
    [OPEN_LIMIT] = "limit",
    [OPEN_UPLOADS] = "uploads",
};

static void describe_fix(rule_fix fix, buffer *out) {
    slice lines = slice_of(fix.add);
    if (fix.remove)
        buffer_printf(out, lines.length ? "replace `%s` with" : "remove `%s`", fix.remove);
    else
        buffer_put_text(out, "add");
    for (const char *joint = ""; lines.length; joint = " and") {
        slice line = slice_cut(&lines, '\n');
        buffer_printf(out, "%s `%.*s`", joint, SLICE_ARGS(line));
    }
    if (fix.place)
        buffer_printf(out, " at %s:%u", fix.place->source, fix.place->line);
    else
        buffer_put_text(out, fix.remove ? " in the rules" : " to the rules");
}

static json_t *list_lines(slice lines) {
    OWNED(json_decref) json_t *list = json_array();
    while (lines.length)
        if (json_array_append_new(list, json_from_slice(slice_cut(&lines, '\n'))))
            return NULL;
    return TAKE(list);
}

void openings_add(openings *self, opening_kind kind, rule_fix fix, const char *format, ...) {
    CLEANUP(buffer_free) buffer detail = {0}, advice = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&detail, format, arguments);
    va_end(arguments);
    describe_fix(fix, &advice);
    json_t *row =
        json_pack("{ss ss so so so so so so}", "check", checks[kind], "result", "advice", "detail",
                  json_from_slice(buffer_view(&detail)), "fix", json_from_slice(buffer_view(&advice)), "add",
                  list_lines(slice_of(fix.add)), "remove", json_from_text(fix.remove), "source",
                  json_from_text(fix.place ? fix.place->source : NULL), "line",
                  fix.place ? json_integer(fix.place->line) : json_null());
    self->found[kind] = self->found[kind] ? self->found[kind] : json_array();
    const json_t *last = json_array_get(self->found[kind], json_array_size(self->found[kind]) - 1);
    // Two lines of a preset can open one host.
    if (json_equal(json_object_get(last, "detail"), json_object_get(row, "detail")) &&
        json_equal(json_object_get(last, "fix"), json_object_get(row, "fix")))
        json_decref(row);
    else if (json_array_append_new(self->found[kind], row))
        abort();
}

static void free_found(openings *self) {
    for (size_t i = 0; i < OPEN_KINDS; i++)
        json_decref(self->found[i]);
}

static void print_row(const json_t *row, bool is_first) {
    if (is_first)
        printf("Still open under these rules, worst first:\n");
    output_line("  %-12.*s %.*s", SLICE_ARGS(json_member_text(row, "check")),
                SLICE_ARGS(json_member_text(row, "detail")));
    output_line("%14s fix: %.*s", "", SLICE_ARGS(json_member_text(row, "fix")));
}

status openings_find(const home *where, const boundary *in_force, json_t **out) {
    CLEANUP(free_found) openings self = {where, in_force, {0}};
    openings_of_settings(&self);
    openings_of_hosts(&self);
    openings_of_paths(&self);
    OWNED(json_decref) json_t *rows = json_array();
    for (size_t kind = 0; kind < OPEN_KINDS; kind++)
        if (self.found[kind] && json_array_extend(rows, self.found[kind]))
            return failure_memory();
    *out = TAKE(rows);
    return *out ? STATUS_OK : failure_memory();
}

status openings_print(const json_t *rows, bool as_json) {
    for (size_t i = 0; i < json_array_size(rows); i++) {
        if (as_json)
            TRY(output_json(json_incref(json_array_get(rows, i))));
        else
            print_row(json_array_get(rows, i), i == 0);
    }
    if (!json_array_size(rows) && !as_json)
        printf("These rules leave open nothing that the doctor knows of.\n");
    return STATUS_OK;
}
