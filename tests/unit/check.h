// cmocka, with assertions for statuses and slices.
#pragma once

#include "base/slice.h"
#include "base/status.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)

#define assert_ok(call)                                                                                      \
    do {                                                                                                     \
        if ((call) != STATUS_OK)                                                                             \
            fail_msg("%s: %s", #call, status_message());                                                     \
    } while (0)

// The call must fail, with `words` somewhere in its message.
#define assert_fails(call, words)                                                                            \
    do {                                                                                                     \
        if ((call) == STATUS_OK)                                                                             \
            fail_msg("%s succeeded", #call);                                                                 \
        if (!strstr(status_message(), words))                                                                \
            fail_msg("\"%s\" lacks \"%s\"", status_message(), words);                                        \
    } while (0)

#define assert_slice(actual, expected)                                                                       \
    do {                                                                                                     \
        slice actual_ = (actual);                                                                            \
        if (!slice_is(actual_, expected))                                                                    \
            fail_msg("\"%.*s\" is not \"%s\"", SLICE_ARGS(actual_), expected);                               \
    } while (0)
