// Removes the files of sessions that ended longer ago than `log keep` says, once it has recorded which.
// It works in small steps, since the keeper waits for each. In doubt it keeps a session.
#pragma once

#include "audit/audit.h"
#include "audit/log_folder.h"

enum { RETENTION_BATCH = 50 };

// {0} has not begun. It needs no freeing: what is left undone is found again by the next proxy.
typedef struct {
    milliseconds keep;                   // at the last step
    milliseconds due;                    // the next step, by the steady clock
    log_session chosen[RETENTION_BATCH]; // recorded; those from `removed` on still have files
    size_t count, removed;
} log_retention;

// Takes a step if one is due, so call it often. With a `keep` of 0 it does nothing. A failure is a notice.
void log_retention_tend(log_retention *self, const home *where, audit *log, milliseconds keep);
