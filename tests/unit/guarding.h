// A guard over made-up secrets.
#pragma once

#include "base/pack.h"
#include "proxy/filter/guard/guard.h"
#include "tests/unit/secrets.h"

#define PART "q7Lm2Xw9Rt4Kp8Vb3Nc6Hd1Gf5Js0YeZ"
#define TOKEN                                                                                                \
    "ghp_"                                                                                                   \
    "A1b2C3d4E5f6G7h8I9j0K1l2M3n4O5p6Q7r8"

// With the shipped patterns, and a file that has this secret part.
static inline guard *guarding(const char *part, const credentials *secrets) {
    OWNED(policy_free) policy *rules = NULL;
    assert_ok(policy_new(&rules));
    assert_ok(policy_add_line(rules, "rules", 1, SLICE("guard preset=keys")));
    CLEANUP(buffer_free) buffer parts = {0};
    pack_slice(&parts, SLICE(".env"));
    pack_slice(&parts, slice_of(part));
    guard *made = NULL;
    assert_ok(guard_new(policy_get_settings(rules), buffer_view(&parts), secrets, &made));
    return made;
}
