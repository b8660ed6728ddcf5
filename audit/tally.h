// Adds up one session's audit log. The totals are the members of the report: see docs/reference/formats.md.
#pragma once

#include "base/json.h"
#include "base/os/home.h"

// Gives an object with the arrays `hosts`, `secrets`, `refusals` and `learned`, each in order of first
// appearance, and the numbers `refused` and `unlisted`. It reads no other session's files.
// `whole` is false if the log lost records, as on a full disk.
MUST_USE status tally_session(const home *where, const char *session, json_t **out, bool *whole);
// 0 unless the member is a number.
unsigned long long tally_number(const json_t *row, const char *name);
