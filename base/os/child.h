// Starts and ends child processes. No other module forks.
#pragma once

#include "base/buffer.h"

#include <signal.h>

// In place of a descriptor:
enum {
    CHILD_NULL = -2, // /dev/null
    CHILD_SAME = -3, // whatever the caller has at that number, even nothing
};

// {0} changes nothing: the child is as its caller is.
typedef struct {
    // If there are any, the child has these and no others, each at its index.
    const int *descriptors;
    size_t descriptor_count;
    enum { CHILD_IN_SAME_GROUP, CHILD_IN_OWN_GROUP, CHILD_IN_OWN_SESSION } group;
    const char *folder;    // to start in
    const sigset_t *mask;  // of blocked signals
    bool resets_signals;   // none is blocked, ignored or handled
    bool dies_with_parent; // by SIGKILL
} child_options;

// Within a child_options: {CHILD_DESCRIPTORS(CHILD_NULL, output, CHILD_SAME)}
#define CHILD_DESCRIPTORS(...)                                                                               \
    .descriptors = (const int[]){__VA_ARGS__}, .descriptor_count = COUNT(((const int[]){__VA_ARGS__}))

// Each of these returns once the child is set up. They give -1 and set errno if it could not be.
// As fork.
MUST_USE pid_t child_fork(const child_options *options);
// The child runs a program.
MUST_USE pid_t child_spawn(const char *program, char *const *words, char *const *environment,
                           const child_options *options);
// The child runs this program in the role that `words[0]` names. The owner's environment may hold keys, so it
// gets only what libraries need, and the variables that start with one of the words in `prefixes`.
MUST_USE pid_t child_spawn_role(char *const *words, const char *prefixes, child_options options);

// Gives its wait status.
int child_wait(pid_t child);
// The same if `*child` is positive, and else 0. Sets `*child` to 0.
int child_reap(pid_t *child);

// An answer is a status, with a message for a failure and otherwise any bytes.
// Appends one. `bytes` is ignored after a failure.
void child_pack_answer(status result, const buffer *bytes, buffer *out);
// Appends its bytes, or fails as it says. STATUS_WAITING if `packed` is not one whole answer.
MUST_USE status child_unpack_answer(slice packed, buffer *out);
// Writes one, and exits.
_Noreturn void child_answer(int descriptor, status result, const buffer *bytes);
typedef status child_work(const void *context, buffer *out);
// Does `work` in a child, and gives its result. STATUS_WAITING if the child died instead.
// `work` need free nothing.
MUST_USE status child_ask(child_work *work, const void *context, buffer *out);
// The same, but returns while the child goes on to call `clear_up`. Reap `child` after a failure too.
MUST_USE status child_ask_and_leave(child_work *work, void (*clear_up)(const void *context),
                                    const void *context, buffer *out, pid_t *child);
