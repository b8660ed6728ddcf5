// Takes from a process all the system calls that it does not need, for good (Linux's seccomp).
//
// A call that is not listed fails with ENOSYS, as it would on an older kernel, so a library that has learnt a
// new one does without it. Only a call that no library has reason to make ends the process.
#pragma once

#include "base/slice.h"
#include "base/status.h"

// A call that is allowed only with this value for one of its arguments.
typedef struct {
    const char *name;
    unsigned argument;
    uint64_t value;
} syscall_condition;

typedef struct {
    const char *allowed; // a list of words, which must include "write"
    const syscall_condition *conditions;
    size_t condition_count;
    int report; // where a process that the filter ends writes its last line
} syscall_profile;

// Fails, with the cause and the fix, on a system that has no filters. It changes nothing.
MUST_USE status syscall_filter_check(void);
// Afterwards the process can make no io_uring. What is asked of a ring passes no filter, so call this before
// any library could make one.
MUST_USE status syscall_filter_refuse_rings(void);
// Afterwards the process can compute, read the clock, exit, and make the calls of `profile`. All of
// base/os/lockdown.h holds too.
MUST_USE status syscall_filter_enter(const syscall_profile *profile);

#define SYSCALL_FILTER_CAUSE "its sandbox forbids the system call "
// The call that a process names as the filter ends it with SIGSYS. Empty if `line` is any other.
slice syscall_filter_reported_call(slice line);
