#include "cli/run/request.h"

#include "cli/path_line.h"

static status collect(const invocation *call, const char *flag_name, const char ***out) {
    *out = calloc(call->flag_count + 1, sizeof **out);
    if (!*out)
        return failure_memory();
    for (size_t cursor = 0, count = 0; ((*out)[count] = invocation_next(call, flag_name, &cursor));)
        count++;
    return STATUS_OK;
}

status run_request_read_ports(const char *text, published_port *out) {
    slice rest = slice_of(text), first = slice_cut(&rest, ':');
    uint64_t outside = 0, inside = 0;
    if (!slice_to_number(first, UINT16_MAX, &outside) ||
        !slice_to_number(strchr(text, ':') ? rest : first, UINT16_MAX, &inside) || !outside || !inside)
        return failure(STATUS_INVALID,
                       "\"%s\" is not a port from 1 to 65535; write one, or OUTSIDE:INSIDE, as in 3001:3000",
                       text);
    *out = (published_port){(uint16_t)outside, (uint16_t)inside};
    return STATUS_OK;
}

status run_request_read(const invocation *call, run_request *out) {
    *out = (run_request){.home = &call->home,
                         .command = call->operands,
                         .learning = invocation_has(call, "learn"),
                         .all_files = invocation_has(call, "all-files"),
                         .away = invocation_has(call, "away"),
                         .confined = !invocation_has(call, "unconfined")};
    if (invocation_has(call, "save") && !out->learning)
        return failure(STATUS_INVALID, "--save writes the rules that --learn finds; give both");
    TRY(collect(call, "allow", &out->allowed));
    TRY(collect(call, "use", &out->presets));
    TRY(collect(call, "secret", &out->secrets));
    TRY(collect(call, "secret-from-env", &out->secrets_from_environment));
    TRY(collect(call, "env", &out->variables));
    for (const char **each = out->variables; *each; each++)
        if (strchr(*each, '='))
            return failure(STATUS_INVALID, "--env takes a name alone; set the variable before `stile run`");
    TRY(collect(call, "publish", &out->published));
    for (const char **each = out->published; *each; each++)
        TRY(run_request_read_ports(*each, &(published_port){0}));
    if (!out->command[0] && !invocation_has(call, "dry-run"))
        return failure(STATUS_INVALID,
                       "there is no command to run; put one after --, as in `stile run -- aider`");
    return STATUS_OK;
}

status run_request_add_paths(const invocation *call, rule_files *rules) {
    static const struct {
        const char *flag;
        policy_file_kind kind;
    } flags[] = {{"write", POLICY_FILE_WRITABLE},
                 {"read", POLICY_FILE_READABLE},
                 {"hide", POLICY_FILE_HIDDEN},
                 {"socket", POLICY_FILE_SOCKET}};
    for (size_t i = 0; i < COUNT(flags); i++) {
        const char *typed = NULL;
        for (size_t cursor = 0; (typed = invocation_next(call, flags[i].flag, &cursor));) {
            file_path path;
            struct stat about;
            TRY(path_line_resolve(typed, &path));
            if (flags[i].kind == POLICY_FILE_SOCKET &&
                (stat(path.text, &about) < 0 || !S_ISSOCK(about.st_mode)))
                return failure(STATUS_INVALID,
                               "--socket %s: there is no socket there; start its server first", typed);
            TRY(rule_files_add_path(rules, flags[i].kind, path.text));
        }
    }
    return STATUS_OK;
}

bool run_request_passes(const run_request *self, const rule_files *rules, slice name) {
    for (const char **each = self->variables; *each; each++)
        if (slice_is(name, *each))
            return true;
    for (size_t i = 0; i < rules->passed.count; i++)
        for (slice names = slice_of(rules->passed.items[i]); names.length;)
            if (slice_equal(slice_next_word(&names), name))
                return true;
    return false;
}

void run_request_free(run_request *self) {
    free(self->allowed);
    free(self->presets);
    free(self->secrets);
    free(self->secrets_from_environment);
    free(self->variables);
    free(self->published);
}
