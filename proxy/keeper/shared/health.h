// The two faults for which the workers refuse new requests: a log that cannot be written, and a guard that is
// over a limit. The workers and the owner are told when either starts or ends.
#pragma once

#include "proxy/keeper/shared/supervisor.h"

// Its owner sets the first two members.
typedef struct {
    audit *log;
    supervisor *workers;
    bool log_has_failed, guard_is_full;
} proxy_health;

// Writes what is queued for the log. With `to_disk`, waits until it is on the disk.
void health_flush_log(proxy_health *self, bool to_disk);
// `excess` says why something is left unguarded, or is "".
void health_note_guard(proxy_health *self, const char *excess);
MUST_USE status health_tell_new_worker(const proxy_health *self, channel *to);
