// What managed rules can take away from a user.
#pragma once

#include "base/slice.h"
#include "base/status.h"

typedef enum {
    FORBID_ALLOW = 1 << 0,
    FORBID_APPROVALS = 1 << 1,
    FORBID_TUNNEL = 1 << 2,
    FORBID_ROUTING = 1 << 3,
    FORBID_LEARN = 1 << 4,
    FORBID_ALL_FILES = 1 << 5,
    FORBID_UNCONFINED = 1 << 6,
    FORBID_FOREIGN = 1 << 7,
} forbidden;

// Adds the words of a `forbid` line to a set.
MUST_USE status forbidden_parse(slice words, unsigned *set);
// Fails, naming the word, if the set has `wanted`. `what` is the thing as the user wrote it.
MUST_USE status forbidden_check(unsigned set, forbidden wanted, const char *what);
