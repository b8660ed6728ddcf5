// Shows a record of the audit log to a person.
#pragma once

#include "base/json.h"

// Appends one line, escaped for a terminal, without its line end.
void log_view_describe(const json_t *record, bool colour, buffer *out);
// Reads as much of a line of the log as log_view_describe needs.
MUST_USE status log_view_read(slice line, json_t **out);
// 999 B, 1.2 kB, 34 MB.
void log_view_size(uint64_t bytes, buffer *out);
// A record's time, in the local zone.
void log_view_time(slice time, buffer *out);
