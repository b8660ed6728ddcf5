// Picks out the few stretches of a long text that need decoding and the shipped patterns.
//
// It rests on this: a key in a known format, and base64 or hex, has a long run of digits, and only an escape
// that escapes_find_numeric finds can disguise a digit. A needle that stands in the text as it is needs
// neither, so the caller must search for those itself.
#pragma once

#include "proxy/filter/guard/prefixes.h"
#include "vault/match/needles.h"

typedef struct {
    const prefix_set *prefixes;
    bool may_hold[256]; // an escape of any other character disguises nothing
    size_t margin;      // how far a match can reach from what gave it away
} skim;

// Neither shape may have `has_short_escapes`. `prefixes` must outlive the skim.
skim skim_for(const prefix_set *prefixes, const needle_shape *parts, const needle_shape *values);
// Visits the stretches in order, and stops at the first failure. `visit` may edit its stretch.
MUST_USE status skim_visit(const skim *self, slice text,
                           status (*visit)(void *context, size_t start, size_t end), void *context);
