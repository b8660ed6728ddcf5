#include "cli/command.h"

#include "base/os/terminal.h"
#include "cli/boundary.h"
#include "cli/clients/serving.h"
#include "pac/own/pac_file.h"
#include <stdio.h>

static status run(invocation *call) {
    CLEANUP(boundary_free) boundary known = {0};
    bool only_listed = invocation_has(call, "only-listed");
    if (only_listed) {
        TRY(boundary_load(&call->home, &known));
        terminal_notice("this file enforces nothing: any host that is not listed goes direct");
    }
    endpoint address;
    authority proxy;
    TRY(serving_find(&call->home, &address, &(file_path){0}));
    TRY(authority_parse(slice_of(endpoint_format(&address).text), 0, &proxy));
    CLEANUP(buffer_free) buffer text = {0};
    TRY(pac_file_write(&proxy, false, only_listed, known.files.policy, &known.secrets, &text));
    (void)fputs(buffer_text(&text), stdout);
    return STATUS_OK;
}

const command command_pac = {
    .name = "pac",
    .group = GROUP_PROXY,
    .summary = "Print a PAC file that sends a browser to the proxy",
    .flags = (const flag[]){{"only-listed", NULL,
                             "route only the hosts in the rules and pins; this enforces nothing", false},
                            {0}},
    .details = "A running proxy serves the same as /proxy.pac and /proxy.pac?only-listed.\n",
    .example = "stile pac > stile.pac\n",
    .run = run,
};
