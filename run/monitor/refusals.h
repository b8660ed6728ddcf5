// Notices what the sandbox is about to refuse without a word, so that the owner can be told why, and what
// would allow it.
#pragma once

#include "base/clock.h"
#include "base/text_list.h"
#include "run/monitor/call.h"

// {0} has none.
typedef struct {
    buffer map; // of run/mounts/file_map.h; its owner fills it
    text_list texts;
    size_t unlisted;
    uint8_t host_ports[1 << 13], seen_ports[1 << 13]; // a bit for each
    milliseconds host_ports_read;
} refusals;

// Whether the target is on a read-only mount, where the call will fail.
bool refusals_check_write(refusals *self, const stopped_call *call, const call_place *target);
void refusals_check_connection(refusals *self, const stopped_call *call);
// Keeps each text once.
PRINTF(2, 3) void refusals_add(refusals *self, const char *format, ...);
// `notices` is a descriptor.
// For a call whose folder the command does not have, as it may be locked away.
void refusals_check_missing_folder(refusals *self, const stopped_call *call);
void refusals_report(const refusals *self, int notices);
void refusals_free(refusals *self);
