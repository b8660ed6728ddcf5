#include "cli/log/run_end.h"

#include <sys/socket.h>
#include <sys/wait.h>

enum { EXIT_BY_SIGNAL = 128 };

int run_end_exit_code(int wait_status) {
    return WIFSIGNALED(wait_status) ? EXIT_BY_SIGNAL + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

void run_end_send(int lifeline, int end) {
    (void)send(lifeline, &end, sizeof end, MSG_NOSIGNAL | MSG_DONTWAIT);
}

json_t *run_end_receive(int lifeline, bool has_served) {
    int end = RUN_END_UNKNOWN;
    bool was_told = recv(lifeline, &end, sizeof end, MSG_DONTWAIT) == sizeof end;
    if (!has_served || (was_told && end == RUN_NOT_STARTED))
        return json_pack("{ss}", "outcome", "not_started");
    if (!was_told || end == RUN_END_UNKNOWN)
        return json_pack("{ss}", "outcome", was_told ? "failed" : "killed");
    return json_pack("{ss,si,so*}", "outcome", "ended", "exit", run_end_exit_code(end), "signal",
                     WIFSIGNALED(end) ? json_integer(WTERMSIG(end)) : NULL);
}
