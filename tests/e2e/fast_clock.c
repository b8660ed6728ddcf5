// Preloaded into stile: from START on, its wall clock runs a day each second.
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#ifndef START
#define START 0
#endif

// libc's own names for the parameters are reserved.
int fast_clock_gettime(clockid_t which, struct timespec *now) __asm__("clock_gettime");

int fast_clock_gettime(clockid_t which, struct timespec *now) {
    long result = syscall(SYS_clock_gettime, which, now);
    if (which == CLOCK_REALTIME)
        now->tv_sec = START + (now->tv_sec - START) * 86400 + now->tv_nsec / 1000000 * 86;
    return (int)result;
}
