#include "proxy/policy/forbidden.h"

// In the order of their bits.
static const char *const names[] = {"allow", "approvals", "tunnel",     "routing",
                                    "learn", "all-files", "unconfined", "foreign"};

status forbidden_parse(slice words, unsigned *set) {
    for (slice word; (word = slice_next_word(&words)).length;) {
        slice_skip(&word, SLICE("--"));
        size_t bit = 0;
        while (bit < COUNT(names) && !slice_is_any_case(word, names[bit]))
            bit++;
        if (bit == COUNT(names))
            return failure(
                STATUS_INVALID,
                "`forbid` takes allow, approvals, tunnel, routing, learn, all-files, unconfined and foreign");
        *set |= 1U << bit;
    }
    return STATUS_OK;
}

status forbidden_check(unsigned set, forbidden wanted, const char *what) {
    if (!(set & wanted))
        return STATUS_OK;
    return failure(
        STATUS_INVALID,
        "%s is not permitted here: the managed rules say `forbid %s`; ask whoever manages this machine", what,
        names[__builtin_ctz(wanted)]);
}
