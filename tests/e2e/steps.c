// Preloaded into stile and what it starts. Counts the calls that make or remove something, in all those
// processes, and pauses before the one that the test has chosen. LD_STILE_STEPS names the file that they
// share.
#include <dlfcn.h>
#include <linux/fcntl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

static struct {
    _Atomic int64_t left;   // the step that brings this to 0 pauses
    _Atomic int64_t paused; // until the test clears it
    char only[64];          // if set, no other call is a step
    char at[256];           // if set, `open`, `access` and `execve` are steps only for this path
} * steps;

typedef long any_call(long, long, long, long, long, long);

static any_call *real(const char *name) {
    return dlsym(RTLD_NEXT, name);
}

__attribute__((constructor)) static void start(int count, char **words) {
    const char *path = getenv("LD_STILE_STEPS");
    // The worker's sandbox would not let it sleep.
    if (!path || (count == 1 && strcmp(words[0], "stile-worker") == 0))
        return;
    int file = (int)real("open")((long)path, O_RDWR, 0, 0, 0, 0);
    if (file >= 0)
        steps = mmap(NULL, sizeof *steps, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    real("close")(file, 0, 0, 0, 0, 0);
}

static void step(const char *name) {
    if (!steps || (steps->only[0] && !strstr(steps->only, name)) || --steps->left != 0)
        return;
    for (steps->paused = 1; steps->paused;)
        nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
}

static int is_chosen(long path) {
    return steps && strcmp(steps->at, (const char *)path) == 0; // NOLINT(performance-no-int-to-ptr)
}

#define STEP_IF(name, counts)                                                                                \
    any_call step_##name __asm__(#name);                                                                     \
    long step_##name(long a, long b, long c, long d, long e, long f) {                                       \
        if (counts)                                                                                          \
            step(#name);                                                                                     \
        return real(#name)(a, b, c, d, e, f);                                                                \
    }
#define STEP(name) STEP_IF(name, 1)

STEP_IF(open, steps && steps->at[0] ? is_chosen(a) : (b & O_CREAT) != 0)
STEP_IF(openat, (c & O_CREAT) != 0)
STEP_IF(access, is_chosen(a))
STEP_IF(execve, !steps || !steps->at[0] || is_chosen(a))
STEP(bind)
STEP(eventfd)
STEP(execvp)
STEP(fchmod)
STEP(fdatasync)
STEP(flock)
STEP(fork)
STEP(fsync)
STEP(kill)
STEP(linkat)
STEP(listen)
STEP(mkdir)
STEP(mkdirat)
STEP(mknodat)
STEP(prctl)
STEP(rename)
STEP(renameat)
STEP(renameat2)
STEP(rmdir)
STEP(send)
STEP(sendmsg)
STEP(setsid)
STEP(signalfd)
STEP(symlinkat)
STEP(unlink)
STEP(unlinkat)
STEP(waitpid)
