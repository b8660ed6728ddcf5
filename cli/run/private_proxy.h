// A run's own keeper, in a child process. The process that the owner started handles the command's terminal,
// and so it is kept away from the vault.
#pragma once

#include "base/os/signals.h"
#include "cli/run/planning.h"
#include "cli/run/request.h"

// Start from PRIVATE_PROXY_NONE.
typedef struct {
    const home *home;
    pid_t keeper, namespace_helper;
    int lifeline; // each side ends when the other closes it
    bool is_told_to_serve;
    int end; // of the command, for the log: see cli/log/run_end.h
    int namespace_helper_line;
    int notices; // what the keeper prints while the terminal is the command's; -1 if it prints for itself
    buffer greeting;
    buffer env_files; // the records of cli/run/env_files.h
    buffer key_masks; // those of cli/keys/key_masks.h
    buffer logins;    // the records of agent_logins_disguise
    buffer ssh_agent; // the socket of the filtered one, or nothing
    buffer ca_certificate;
    const char *session; // within `greeting`
    slice environment;   // likewise: NAME=VALUE entries, each with a NUL after it
} private_proxy;

#define PRIVATE_PROXY_NONE ((private_proxy){.lifeline = -1, .namespace_helper_line = -1, .notices = -1})

// May ask for the vault's passphrase. Call it with signals held: `unheld` is the mask for the keeper.
MUST_USE status private_proxy_start(const run_request *request, const planning *planned,
                                    const sigset_t *unheld, private_proxy *out);
// Fills in all that the keeper reports.
MUST_USE status private_proxy_await_start(private_proxy *self);
// Opens its listeners in the network namespace of the process `inside`, which is 0 for an unconfined command.
// Returns once it serves.
MUST_USE status private_proxy_serve(private_proxy *self, pid_t inside);
// Tells it to stop, and does not wait.
void private_proxy_dismiss(private_proxy *self);
// Returns once its log is whole and its notices are printed. Does nothing the second time.
void private_proxy_stop(private_proxy *self);
void private_proxy_free(private_proxy *self);
