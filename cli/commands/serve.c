#include "cli/command.h"
#include "proxy/keeper/keeper.h"

static status run(invocation *call) {
    const char *addresses[32];
    keeper_options options = {.home = &call->home, .listen = addresses};
    size_t cursor = 0;
    for (const char *each = NULL;
         options.listen_count < COUNT(addresses) && (each = invocation_next(call, "listen", &cursor));)
        addresses[options.listen_count++] = each;
    OWNED(keeper_free) keeper *running = NULL;
    TRY(keeper_start(&options, &running));
    return keeper_run(running);
}

const command command_serve = {
    .name = "serve",
    .group = GROUP_PROXY,
    .summary = "Run the proxy",
    .flags =
        (const flag[]){
            {"listen", "ADDR:PORT", "or tls:ADDR:PORT, or unix:PATH; default 127.0.0.1:8877", true}, {0}},
    .details =
        "It serves your own user id, and clients with a token from `stile client add`. Changes to the rules\n"
        "and the vault apply within a second. SIGINT stops it, and SIGTERM first lets requests finish.\n",
    .example = "stile serve &\neval \"$(stile env)\"\n",
    .run = run,
};
