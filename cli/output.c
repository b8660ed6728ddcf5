#include "cli/output.h"

#include "base/os/terminal.h"

#include <stdio.h>

enum { COLUMNS_MAX = 16, COLUMN_GAP = 2 };

PRINTF(2, 0) static void put_escaped(buffer *out, const char *format, va_list arguments) {
    CLEANUP(buffer_free) buffer text = {0};
    buffer_vprintf(&text, format, arguments);
    terminal_escape(text.failed ? SLICE("(out of memory)") : buffer_view(&text), out);
}

void output_line(const char *format, ...) {
    CLEANUP(buffer_free) buffer line = {0};
    va_list arguments;
    va_start(arguments, format);
    put_escaped(&line, format, arguments);
    va_end(arguments);
    puts(buffer_text(&line));
}

status output_json(json_t *object) {
    CLEANUP(buffer_free) buffer line = {0};
    status result = json_write(object, &line);
    json_decref(object);
    TRY(result);
    puts(buffer_text(&line));
    return STATUS_OK;
}

// Escaping leaves no tab or line end in a cell, so those can separate them.
void output_table_cell(output_table *self, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    put_escaped(&self->cells, format, arguments);
    va_end(arguments);
    buffer_put_byte(&self->cells, '\t');
}

void output_table_end_row(output_table *self) {
    buffer_put_byte(&self->cells, '\n');
}

static size_t width_of(slice cell) {
    size_t width = 0;
    for (size_t i = 0; i < cell.length; i++)
        width += (cell.data[i] & 0xc0) != 0x80;
    return width;
}

status output_table_print(const output_table *self) {
    TRY(buffer_status(&self->cells));
    size_t widths[COLUMNS_MAX] = {0};
    for (slice rows = buffer_view(&self->cells); rows.length;) {
        slice row = slice_cut(&rows, '\n');
        for (size_t column = 0; row.length && column < COLUMNS_MAX; column++)
            widths[column] = size_max(widths[column], width_of(slice_cut(&row, '\t')));
    }
    for (slice rows = buffer_view(&self->cells); rows.length; putchar('\n')) {
        slice row = slice_cut(&rows, '\n');
        while (slice_ends_with(row, SLICE("\t")))
            row.length--;
        for (size_t column = 0; row.length && column < COLUMNS_MAX; column++) {
            slice cell = slice_cut(&row, '\t');
            int padding = row.length ? (int)(widths[column] - width_of(cell)) + COLUMN_GAP : 0;
            printf("%.*s%*s", SLICE_ARGS(cell), padding, "");
        }
    }
    return STATUS_OK;
}

void output_table_free(output_table *self) {
    buffer_free(&self->cells);
}
