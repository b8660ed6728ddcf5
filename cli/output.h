// Results, on standard output. A failed write is noticed once, when the command ends.
#pragma once

#include "base/json.h"

// Prints one line, escaped as by terminal_escape.
PRINTF(1, 2) void output_line(const char *format, ...);
// Prints one object of a --json listing, and takes the reference to it. NULL is out of memory.
MUST_USE status output_json(json_t *object);

// Text in aligned columns. {0} is an empty table.
typedef struct {
    buffer cells;
} output_table;

// Adds a cell, escaped as by terminal_escape.
PRINTF(2, 3) void output_table_cell(output_table *self, const char *format, ...);
void output_table_end_row(output_table *self);
MUST_USE status output_table_print(const output_table *self);
void output_table_free(output_table *self);
