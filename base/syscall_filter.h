// Takes from a process all the system calls that it does not need, for good (Linux's seccomp).
#pragma once

#include "base/slice.h"
#include "base/status.h"

// A call that is allowed only with this value for one of its arguments.
typedef struct {
    const char *name;
    unsigned argument;
    uint64_t value;
} syscall_condition;

// Afterwards the process can compute, read the clock, exit, and make the calls in `names`, a list of words.
// To look at a file fails, and any other call ends it. All of base/lockdown.h holds too.
MUST_USE status syscall_filter_enter(slice names, const syscall_condition *conditions,
                                     size_t condition_count);
