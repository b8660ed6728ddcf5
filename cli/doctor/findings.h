// What `stile doctor` found: an array of objects, each as --json prints it.
#pragma once

#include "base/json.h"

typedef enum {
    FINDING_OK,      // a part of the set-up works
    FINDING_FAILED,  // or does not
    FINDING_BLOCKED, // a try was stopped
    FINDING_OPEN,    // or got through
    FINDING_UNKNOWN, // or could not be judged
} finding;

// Replaces any earlier finding of the same check. `fix` may be NULL. Without memory it aborts, because a
// lost finding would read as a pass.
PRINTF(5, 6)
void findings_set(json_t *self, const char *check, finding result, const char *fix, const char *format, ...);
// Gives a check's finding one more member.
MUST_USE status findings_attach(json_t *self, const char *check, const char *name, json_t *value);
bool findings_have(const json_t *self, const char *check, finding result);
size_t findings_count(const json_t *self, finding result);
MUST_USE status findings_print(const json_t *self, bool as_json);
