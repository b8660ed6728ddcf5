// Puts the chosen changes into words, and remembers what the owner was shown.
#pragma once

#include "base/json.h"
#include "cli/changes/rows.h"

// Each of these appends whole lines, escaped for a terminal.
// A line for each row, and the commits. Past `most`, ordinary files are only counted.
MUST_USE status showing_list(selection *chosen, size_t most, buffer *out);
// The same with what has changed in each.
MUST_USE status showing_diff(selection *chosen, buffer *out);
// A row's own line.
void showing_put_heading(const selection *chosen, const row *item, buffer *out);

// An array with an object for each file, or with `has_text` for each row, as the page shows it.
MUST_USE status showing_json(selection *chosen, bool has_text, json_t **out);
