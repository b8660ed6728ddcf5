#include "cli/run/offers.h"

#include "base/ascii.h"
#include "base/os/prompt.h"
#include "base/os/terminal.h"
#include "cli/arguments.h"
#include "config/agent_path.h"
#include "config/presets.h"
#include "config/rule_edit.h"
#include "reader/git_settings.h"

#include <unistd.h>

#define PUSH_SECRET "GITHUB_PUSH_TOKEN"

// Asks only if `topic` has never been asked about.
static bool agrees_at_first(const home *where, const char *topic, const char *question) {
    file_path mark;
    if (file_path_format(&mark, "%s/offered/%s", where->state.text, topic) || file_stamp(mark.text))
        return false;
    bool agrees = prompt_agrees(question);
    if (file_replace(mark.text, SLICE(""), 0600))
        terminal_notice("%s", status_message());
    return agrees;
}

static status offer_preset(const run_request *request, const rule_files *rules) {
    preset found;
    if (!preset_find_for_command(request->command, &found) || rule_files_use(rules, found.name))
        return STATUS_OK;
    CLEANUP(buffer_free) buffer question = {0};
    buffer_printf(&question,
                  "There is a preset for %.*s.\n`stile presets %s` shows it, and `stile use %s` adds it "
                  "later. Use it from now on? [y/N] ",
                  SLICE_ARGS(found.summary), found.name, found.name);
    if (!agrees_at_first(request->home, found.name, buffer_text(&question)))
        return STATUS_OK;
    return rule_edit_use(request->home, request->home->rules.text, found.name);
}

static bool suits_a_repository(char c) {
    return ascii_is_alphanumeric(c) || slice_contains(SLICE("-_./"), c);
}

// OWNER/NAME as the first remote on GitHub spells it.
static bool find_repository(const home *where, buffer *out) {
    file_path path;
    CLEANUP(buffer_free) buffer text = {.ceiling = 1 << 20};
    if (file_path_format(&path, "%s/.git/config", where->repository.text) ||
        agent_path_read((agent_reach){where, NULL}, path.text, LINKS_WITHIN, &text))
        return false;
    CLEANUP(git_settings_free) git_settings settings = {0};
    if (git_settings_read(NULL, buffer_view(&text), &settings))
        return false;
    for (size_t i = 0; i < settings.count; i++) {
        slice url = settings.items[i].value;
        if (!git_setting_is(&settings.items[i], "remote", "url") ||
            !(slice_skip(&url, SLICE("https://github.com/")) || slice_skip(&url, SLICE("git@github.com:")) ||
              slice_skip(&url, SLICE("ssh://git@github.com/"))))
            continue;
        url.length -= slice_ends_with(url, SLICE("/"));
        slice name = url, owner = slice_cut(&name, '/');
        if (owner.length && name.length && !slice_contains(name, '/') && slice_all(url, suits_a_repository)) {
            buffer_put(out, url);
            return true;
        }
    }
    return false;
}

static status run_command(const home *where, const command *chosen, const char *const *words) {
    CLEANUP(arguments_free) invocation call = {.home = *where};
    TRY(arguments_parse(chosen, (char **)words, &call));
    return chosen->run(&call);
}

static status offer_push(const home *where) {
    CLEANUP(buffer_free) buffer repository = {0}, question = {0}, pin_path = {0}, rule_path = {0};
    if (!find_repository(where, &repository))
        return STATUS_OK;
    const char *name = buffer_text(&repository);
    buffer_printf(
        &question,
        "Let the command push to github.com/%s,\nwith `gh auth token` pinned to that repository? [y/N] ",
        name);
    if (!agrees_at_first(where, strrchr(where->project_rules.text, '/') + 1, buffer_text(&question)))
        return STATUS_OK;
    buffer_printf(&pin_path, "/%s/**", name);
    buffer_printf(&rule_path, "path=/%s/git-receive-pack", name);
    if (run_command(where, &command_secret_set,
                    (const char *[]){PUSH_SECRET, "--project", "--host", "github.com", "--path",
                                     buffer_text(&pin_path), "--from-command", "gh auth token", NULL})) {
        terminal_notice("%s; once `gh auth login` is done: stile secret set " PUSH_SECRET
                        " --project --host github.com --path '%s' --from-command 'gh auth token'",
                        status_message(), buffer_text(&pin_path));
    }
    return run_command(
        where, &command_allow,
        (const char *[]){"github.com", "methods=POST", buffer_text(&rule_path), "--project", NULL});
}

status offers_make(const run_request *request) {
    if (!request->command[0] || !isatty(STDIN_FILENO) || !isatty(STDERR_FILENO))
        return STATUS_OK;
    CLEANUP(rule_files_free) rule_files rules = {0};
    TRY(rule_files_load(request->home, &rules));
    if (policy_get_settings(rules.policy)->forbidden & FORBID_ALLOW)
        return STATUS_OK;
    TRY(offer_preset(request, &rules));
    return rule_files_use(&rules, "github") ? offer_push(request->home) : STATUS_OK;
}
