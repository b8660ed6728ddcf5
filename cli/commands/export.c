#include "cli/command.h"

#include "base/os/terminal.h"
#include "cli/clients/serving.h"
#include "cli/tools/tool_settings.h"
#include <stdio.h>

static json_t *list_folders(const home *where) {
    json_t *folders = json_array();
    const file_path *own[] = {&where->config, &where->data, &where->state, &where->runtime};
    for (size_t i = 0; i < COUNT(own); i++)
        if (!i || strcmp(own[i]->text, own[i - 1]->text) != 0)
            json_array_append_new(folders, json_from_slice(slice_of(own[i]->text)));
    return folders;
}

static status run(invocation *call) {
    const tool_settings *tool = NULL;
    TRY(tool_settings_find(call->operands[0], &tool));
    bool is_managed = invocation_has(call, "managed");
    if (is_managed && !tool->managed_place)
        return failure(STATUS_INVALID, "stile knows no managed form of %s's settings; leave out --managed",
                       tool->name);
    endpoint address;
    TRY(serving_find(&call->home, &address, &(file_path){0}));
    file_path url, trust;
    TRY(file_path_format(&url, "http://%s", endpoint_format(&address).text));
    TRY(file_path_format(&trust, "%s/trust", is_managed ? "~/.local/state/stile" : call->home.state.text));
    // Managed settings are for every user, so they name the default folders.
    OWNED(json_decref)
    json_t *closed = is_managed ? json_pack("[ssss]", "~/.config/stile", "~/.local/share/stile",
                                            "~/.local/state/stile", "/run/user")
                                : list_folders(&call->home);
    CLEANUP(buffer_free) buffer text = {0};
    TRY(tool->write(&(tool_facts){url.text, address.port, closed, trust.text, is_managed}, &text));
    (void)fputs(buffer_text(&text), stdout);
    terminal_notice("merge this into %s, and %s", is_managed ? tool->managed_place : tool->place,
                    tool->caveat);
    terminal_notice("then have it run `stile doctor --here`, to see that its sandbox holds");
    return STATUS_OK;
}

const command command_export = {
    .name = "export",
    .group = GROUP_RULES,
    .summary = "Print the settings that point another tool at stile",
    .operands = "claude|srt|codex|cursor|copilot",
    .least_operands = 1,
    .most_operands = 1,
    .flags =
        (const flag[]){{"managed", NULL, "in the form that an administrator installs for every user", false},
                       {0}},
    .details = "They also deny the tool stile's files and sockets. Nothing is written.\n",
    .example = "stile export srt > ~/.srt-settings.json\n",
    .run = run,
};
