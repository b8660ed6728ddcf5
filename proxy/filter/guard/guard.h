// What must not leave: the secret parts of guarded files, and text that fits a guard's pattern.
#pragma once

#include "base/arena.h"
#include "base/pattern.h"
#include "proxy/filter/guard/skim.h"
#include "proxy/policy/policy.h"
#include "vault/match/credentials.h"

typedef struct {
    const char *name; // for a refusal and the log
    pattern *code;
} guard_pattern;

// Only guard.c writes it.
typedef struct {
    bool is_on; // the rules have a `guard` line. If not, only `secrets` and `in_hosts` hold anything.
    const credentials *secrets;
    needle_set *parts;        // in every spelling, and blocks of them and of values; each owned by a name
    prefix_set prefixes;      // one for each shipped pattern, which is tried where it is found
    needle_set *in_hosts;     // parts and values, as a host name would have them
    guard_pattern **patterns; // the shipped ones, then those that must be tried everywhere
    size_t pattern_count, shipped_count;
    bool can_skim; // nothing is guarded that `skim` could miss
    skim skim;
    buffer standins; // all of them, with line ends between
    arena memory;
} guard;

// `parts` is packed: for each file its name, then its parts as secret_parts_find gives them. `secrets` must
// outlive the guard.
MUST_USE status guard_new(const policy_settings *rules, slice parts, const credentials *secrets, guard **out);
// Whether a match may have this byte, by whole classes of characters. A line end never counts.
bool guard_may_match(const guard *self, char byte);
// How much of a stream must be searched again with what follows it, for a match to be seen whole.
size_t guard_overlap(const needle_set *values);
// Takes NULL.
void guard_free(guard *self);
DEFINE_OWNED(guard, guard_free)
