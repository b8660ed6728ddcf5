#include "run/job/sandbox_parent.h"

#include "base/os/child.h"
#include "base/os/process.h"
#include "base/os/unix_socket.h"
#include "base/words.h"
#include "run/inside/exec.h"
#include "run/job/sandbox_command.h"
#include "run/monitor/monitor.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

// In a process group of its own, which can be killed whole at any moment of its start.
static status spawn(char **words, char *const *environment, pid_t *out) {
    sigset_t none;
    sigemptyset(&none);
    pid_t child = child_spawn(words[0], words, environment,
                              &(child_options){.group = CHILD_IN_OWN_GROUP, .mask = &none});
    if (child < 0)
        return exec_explain_failure(words[0], environment);
    *out = child;
    return STATUS_OK;
}

// `watching` may be NULL.
static bool hear_line(monitor *watching) {
    if (watching)
        monitor_run(watching, PARENT_LINE);
    CLEANUP(descriptor_close) int listener = -1;
    bool is_heard = unix_socket_receive(PARENT_LINE, &(char){0}, 1, &listener) == 1;
    if (watching && listener >= 0)
        monitor_take_calls(watching, descriptor_take(&listener));
    return is_heard;
}

static status serve(const job_options *options, slice inside, monitor *watching, pid_t *outer, pid_t *first) {
    CLEANUP(sandbox_command_free) sandbox_command sandbox = SANDBOX_COMMAND_NONE;
    TRY(sandbox_command_make(options->bubblewrap, options->files, PARENT_NOTICES, &sandbox));
    buffer_put(&sandbox.words, inside);
    TRY(buffer_status(&sandbox.words));
    OWNED(words_free) char **words = words_list(buffer_view(&sandbox.words));
    TRY(words ? spawn(words, options->environment, outer) : failure_memory());
    close(INSIDE_SOCKET);
    if (!hear_line(watching))
        return STATUS_OK;
    TRY(sandbox_command_find_process(&sandbox, first));
    TRY(file_plan_check(options->files, *first));
    TRY(watching ? monitor_finish_mounts(watching, *first) : STATUS_OK);
    if (send(PARENT_LINE, first, sizeof *first, MSG_NOSIGNAL) > 0)
        hear_line(watching);
    return STATUS_OK;
}

// The kernel empties the sandbox before it lets the first process end.
static void empty_sandbox(pid_t outer, pid_t first) {
    kill(-outer, SIGKILL);
    child_wait(outer);
    // The command could have made it leave the group. If it lives, it is now this process's child.
    if (first && waitpid(first, NULL, WNOHANG) == 0)
        kill(first, SIGKILL);
    while (TEMP_FAILURE_RETRY(wait(NULL)) > 0)
        continue;
}

status sandbox_parent_run(const job_options *options, slice inside) {
    if (signal(SIGCHLD, SIG_DFL) == SIG_ERR || !process_adopt_orphans())
        return failure_errno("cannot watch for the end of the sandbox");
    pid_t outer = 0, first = 0;
    monitor *watching = NULL;
    mounts_skip_locked(file_plan_get_layout(options->files).mounts);
    status result = options->store ? monitor_start(options->store, options->files, options->rules,
                                                   PARENT_NOTICES, &watching)
                                   : STATUS_OK;
    result = result ? result : serve(options, inside, watching, &outer, &first);
    char cause[STATUS_MESSAGE_MAX];
    text_format(cause, sizeof cause, "%s", status_message());
    if (outer)
        empty_sandbox(outer, first);
    file_plan_release(options->files);
    monitor_stop(watching);
    return result ? failure(result, "%s", cause) : STATUS_OK;
}

bool sandbox_parent_confirm(int line, int listener, pid_t *first) {
    return unix_socket_send(line, SLICE("."), listener) == 1 &&
           TEMP_FAILURE_RETRY(read(line, first, sizeof *first)) == sizeof *first;
}
