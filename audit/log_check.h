// Checks one session's records against their chain, and tells the user what became of any that do not fit.
#pragma once

#include "audit/log_reader.h"
#include "vault/secret/secret.h"

typedef struct {
    size_t intact, unsealed, faults;
} log_tally;

typedef struct log_check log_check;

// `tally` must outlive the check.
MUST_USE status log_check_new(log_tally *tally, log_check **out);
// `key` may be NULL only for a line that log_check_needs_key is false for.
MUST_USE status log_check_line(log_check *self, const log_line *line, const secret_value *key);
bool log_check_needs_key(const log_line *line);
// Call after the session's last line.
void log_check_finish(log_check *self);
void log_check_free(log_check *self);
