#include "base/os/terminal.h"
#include "cli/command.h"
#include "cli/run/request.h"
#include "control/control_client.h"
#include "control/registry.h"

static bool has(const json_t *proxy, const char *name, const char *value) {
    return slice_is(json_member_text(proxy, name), value);
}

// Those in this project come before the others.
static status choose_run(const invocation *call, const json_t *running, const json_t **chosen) {
    const char *session = invocation_value(call, "session");
    for (int anywhere = 0; anywhere <= 1 && !*chosen; anywhere++) {
        size_t index = 0;
        const json_t *proxy = NULL;
        json_array_foreach (running, index, proxy) {
            if (!has(proxy, "kind", "run") || (session && !has(proxy, "session", session)) ||
                (!anywhere && !has(proxy, "project", call->home.project.text)))
                continue;
            if (*chosen)
                return failure(STATUS_INVALID,
                               "several commands are running, such as %s and %s; choose one with --session",
                               json_view(json_object_get(*chosen, "session")).data,
                               json_member_text(proxy, "session").data);
            *chosen = proxy;
        }
    }
    return *chosen ? STATUS_OK
                   : failure(STATUS_NOT_FOUND, "no such `stile run` is running; start one with --publish %s",
                             call->operands[0]);
}

static status run(invocation *call) {
    published_port port = {0};
    TRY(run_request_read_ports(call->operands[0], &port));
    OWNED(json_decref) json_t *running = NULL, *reply = NULL;
    OWNED(json_decref) json_t *body = json_pack("{si si}", "port", port.outside, "inside", port.inside);
    TRY(registry_list(&call->home, &running));
    const json_t *chosen = NULL;
    TRY(choose_run(call, running, &chosen));
    TRY(control_call(chosen, "POST", "/v1/publish", body, &reply));
    terminal_notice("http://127.0.0.1:%u now leads to port %u inside", port.outside, port.inside);
    return STATUS_OK;
}

const command command_publish = {
    .name = "publish",
    .group = GROUP_PROXY,
    .summary = "Let your browser reach a port inside a running `stile run`",
    .operands = "[OUTSIDE:]PORT",
    .least_operands = 1,
    .most_operands = 1,
    .flags = (const flag[]){{"session", "SESSION", "which run, if there are several", false}, {0}},
    .details = "The same port of 127.0.0.1, or the port OUTSIDE, leads there until the run ends.\n",
    .example = "stile publish 3000\nstile publish 3001:3000\n",
    .run = run,
};
