#include "run/inside/exec.h"

#include "run/inside/job_message.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

void exec_prepare(void) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (close_range(STREAM_COUNT, ~0U, CLOSE_RANGE_CLOEXEC) == 0)
        return;
    // Before Linux 5.11.
    for (int descriptor = STREAM_COUNT, limit = getdtablesize(); descriptor < limit; descriptor++)
        fcntl(descriptor, F_SETFD, FD_CLOEXEC);
}

status exec_explain_failure(const char *program, char *const *environment) {
    if (errno != E2BIG)
        return failure_errno("cannot run %s", program);
    size_t size = 0;
    for (; *environment; environment++)
        size += strlen(*environment) + 1;
    return failure(
        STATUS_TOO_LARGE,
        "the command's arguments and environment are larger than the system allows. The environment "
        "takes %zu KiB, with a stand-in as long as each secret; name only the secrets that the "
        "command needs, each with --secret NAME",
        size >> 10);
}
