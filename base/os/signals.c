#include "base/os/signals.h"

#include "base/os/file.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

static sigset_t ending_signals(void) {
    static const int numbers[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                                  SIGUSR2, SIGALRM, SIGPIPE, SIGXCPU, SIGXFSZ};
    sigset_t found;
    sigemptyset(&found);
    for (size_t i = 0; i < COUNT(numbers); i++) {
        struct sigaction action;
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&found, numbers[i]);
    }
    return found;
}

sigset_t signals_hold(void) {
    sigset_t held = ending_signals(), before;
    sigprocmask(SIG_BLOCK, &held, &before);
    return before;
}

void signals_release(const sigset_t *before) {
    sigprocmask(SIG_SETMASK, before, NULL);
}

status signals_wait_for_input(int descriptor) {
    sigset_t held = ending_signals();
    // It is never read, so the signal stays pending.
    CLEANUP(descriptor_close) int signals = signalfd(-1, &held, SFD_CLOEXEC);
    struct pollfd watched[] = {{descriptor, POLLIN, 0}, {signals, POLLIN, 0}};
    if (signals < 0 || TEMP_FAILURE_RETRY(poll(watched, COUNT(watched), -1)) < 0)
        return failure_errno("cannot watch for signals");
    return watched[1].revents ? failure(STATUS_REFUSED, "interrupted") : STATUS_OK;
}
