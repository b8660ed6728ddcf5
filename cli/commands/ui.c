#include "base/os/terminal.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/ui/server.h"

#include <signal.h>
#include <stdio.h>

static status run(invocation *call) {
    const char *given = invocation_value(call, "port");
    uint64_t port = 0;
    if (given && !slice_to_number(slice_of(given), UINT16_MAX, &port))
        return failure(STATUS_INVALID, "--port takes a number up to 65535, not \"%s\"", given);
    // Blocked before there are threads, so that only sigwait gets them.
    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    if (sigprocmask(SIG_BLOCK, &endings, NULL) < 0)
        return failure_errno("cannot block signals");

    CLEANUP(ui_server_stop) ui_server server = {.home = &call->home, .port = (uint16_t)port};
    TRY(ui_server_start(&server));
    // A browser never sends a fragment, so the token reaches no server's log and no Referer.
    output_line("http://" UI_ADDRESS ":%u/#%.*s", server.port, UI_TOKEN_LENGTH, server.token);
    if (fflush(stdout))
        return failure_errno("cannot write the address");
    terminal_notice("open that address in a browser, and keep it to yourself; Ctrl-C stops the page");
    int ending = 0;
    sigwait(&endings, &ending);
    return STATUS_OK;
}

const command command_ui = {
    .name = "ui",
    .group = GROUP_QUESTIONS,
    .summary = "Answer questions, review changes, and see traffic and rules in a browser",
    .flags =
        (const flag[]){{"port", "PORT", "listen on this port of 127.0.0.1, not a random one", false}, {0}},
    .details = "Prints the page's address. It holds a token: whoever has it can answer questions and apply "
               "changes.\n"
               "Connections wait for an answer only while the page is open.\n",
    .example = "stile ui\nstile ui --port 7070\n",
    .run = run,
};
