// Shows a record of the audit log to a person.
#pragma once

#include "base/json.h"

// Appends one line, escaped for a terminal, without its line end.
void log_view_describe(const json_t *record, bool colour, buffer *out);
// 999 B, 1.2 kB, 34 MB.
void log_view_size(uint64_t bytes, buffer *out);
// A record's time, in the local zone.
void log_view_time(slice time, buffer *out);
