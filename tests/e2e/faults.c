// Preloaded into stile. The test steers it through the file that LD_STILE_FAULTS names.
#include <errno.h>
#include <fcntl.h>
#include <linux/io_uring.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static volatile struct {
    int64_t allocations_left; // the worker's allocation that brings this to 0 fails
    int64_t clock_shift;      // in seconds
    int64_t call;             // a system call that the next allocation in a sandbox makes, once
    int64_t call_error;       // how that ended
    int64_t ring_error;       // how the worker's try at an io_uring ended, as it made its loop
} unset, *steering = &unset;
static int is_worker, is_caller;

// libc's own names for these and their parameters are reserved.
void *real_malloc(size_t size) __asm__("__libc_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *real_realloc(void *memory, size_t size) __asm__("__libc_realloc");
void *faulty_malloc(size_t size) __asm__("malloc");
void *faulty_calloc(size_t count, size_t size) __asm__("calloc");
void *faulty_realloc(void *memory, size_t size) __asm__("realloc");
int faulty_clock_gettime(clockid_t which, struct timespec *now) __asm__("clock_gettime");
int ringing_epoll_create(int flags) __asm__("epoll_create1");

__attribute__((constructor)) static void start(int count, char **words) {
    const char *path = getenv("LD_STILE_FAULTS");
    int file = path ? open(path, O_RDWR) : -1;
    steering = mmap(NULL, sizeof unset, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    is_worker = count == 1 && strcmp(words[0], "stile-worker") == 0;
    const char *caller = getenv("LD_STILE_CALLER");
    is_caller = caller ? strcmp(words[0], caller) == 0 : is_worker;
}

static void make_call(void) {
    long number = steering->call;
    int before = errno;
    if (is_caller && number && syscall(SYS_getppid) < 0) { // which only a sandbox refuses
        steering->call = 0;
        steering->call_error = syscall(number, -1L, -1L, -1L, -1L, -1L, -1L) < 0 ? errno : 0;
    }
    errno = before;
}

// As some libraries do when they start.
int ringing_epoll_create(int flags) {
    if (is_worker)
        steering->ring_error = syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){0}) < 0 ? errno : 0;
    return (int)syscall(SYS_epoll_create1, flags);
}

static int fails(void) {
    make_call();
    if (!is_worker || steering->allocations_left <= 0 || --steering->allocations_left)
        return 0;
    errno = ENOMEM;
    return 1;
}

void *faulty_malloc(size_t size) {
    return fails() ? NULL : real_malloc(size);
}

void *faulty_calloc(size_t count, size_t size) {
    return fails() ? NULL : real_calloc(count, size);
}

void *faulty_realloc(void *memory, size_t size) {
    return fails() ? NULL : real_realloc(memory, size);
}

int faulty_clock_gettime(clockid_t which, struct timespec *now) {
    long result = syscall(SYS_clock_gettime, which, now);
    if (which == CLOCK_REALTIME)
        now->tv_sec += steering->clock_shift;
    return (int)result;
}
