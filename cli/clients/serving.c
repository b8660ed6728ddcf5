#include "cli/clients/serving.h"

#include "base/os/terminal.h"
#include "config/rule_files.h"
#include "control/registry.h"
#include "proxy/channel/listeners.h"

#include <uv.h>

// `stile serve &` on the line before may still be starting.
enum { LOOKS = 60, PAUSE = 25 };

static bool first_tcp(const json_t *about, endpoint *out) {
    size_t index = 0;
    const json_t *name = NULL;
    json_array_foreach (json_object_get(about, "listen"), index, name)
        if (endpoint_parse(json_view(name), out) == STATUS_OK)
            return true;
    return false;
}

static status look(const home *where, endpoint *address, file_path *project) {
    OWNED(json_decref) json_t *running = NULL;
    TRY(registry_list(where, &running));
    const json_t *best = NULL, *about = NULL;
    bool best_is_here = false;
    size_t index = 0;
    json_array_foreach (running, index, about) {
        endpoint candidate;
        bool here = slice_is(json_member_text(about, "project"), where->project.text);
        if (slice_is(json_member_text(about, "kind"), "serve") && first_tcp(about, &candidate) &&
            (here || !best_is_here)) {
            best = about;
            best_is_here = here;
            *address = candidate;
        }
    }
    if (!best)
        return STATUS_WAITING;
    return file_path_format(project, "%.*s", SLICE_ARGS(json_member_text(best, "project")));
}

static status find_configured(const home *where, endpoint *address) {
    CLEANUP(rule_files_free) rule_files rules = {0};
    TRY(rule_files_load(where, &rules));
    const policy_settings *chosen = policy_get_settings(rules.policy);
    for (size_t i = 0; i < chosen->listen_count; i++)
        if (endpoint_parse(slice_of(chosen->listen[i]), address) == STATUS_OK)
            return STATUS_OK;
    return endpoint_parse(SLICE(DEFAULT_LISTEN), address);
}

status serving_find(const home *where, endpoint *address, file_path *project) {
    for (int i = 0; i < LOOKS; i++) {
        status result = look(where, address, project);
        if (result != STATUS_WAITING)
            return result;
        uv_sleep(PAUSE);
    }
    *project = where->project;
    TRY(find_configured(where, address));
    terminal_notice("no proxy is running; start one on %s with `stile serve`", endpoint_format(address).text);
    return STATUS_OK;
}
