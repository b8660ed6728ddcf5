// Reads the audit logs of all of this user's proxies as one, in order of time, and in flat memory.
#pragma once

#include "base/os/home.h"

typedef struct {
    slice text;       // one whole record, without its line end
    const char *path; // of its file
    size_t number;    // of its line
    void **context;   // the caller's own, one for each session; NULL at first
    slice session;    // as the name of its file has it
} log_line;

typedef struct log_reader log_reader;

// `release` frees a session's context, unless that is NULL.
MUST_USE status log_reader_open(const home *where, void (*release)(void *context), log_reader **out);
// Reads only the session with exactly this id, which may be any text. Leave each line's context NULL.
MUST_USE status log_reader_open_session(const home *where, const char *id, log_reader **out);
// `out` is valid until the next call. STATUS_WAITING when there is no more for now.
MUST_USE status log_reader_next(log_reader *self, log_line *out);
// Looks for sessions and records that have come since.
MUST_USE status log_reader_refresh(log_reader *self);
// Each session's context in turn, then NULL. Start with *cursor at 0.
void *log_reader_next_context(const log_reader *self, size_t *cursor);
void log_reader_close(log_reader *self);
DEFINE_OWNED(log_reader, log_reader_close)

// The value of a record's member, as written and without quotes, or an empty slice. The writer escapes every
// quote within a string, so this needs no parser, and is fast enough to sift a long log.
slice log_member(slice record, const char *name);
// 0 unless the member is a number.
uint64_t log_number(slice record, const char *name);
