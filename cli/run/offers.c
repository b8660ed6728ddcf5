#include "cli/run/offers.h"

#include "base/encoding.h"
#include "base/os/prompt.h"
#include "base/os/terminal.h"
#include "cli/run/github_grant.h"
#include "config/presets.h"
#include "config/rule_edit.h"

#include <unistd.h>

// False if `topic` has been asked about.
static bool find_unused_mark(const home *where, const char *topic, file_path *mark) {
    return !file_path_format(mark, "%s/offered/%s", where->state.text, topic) && !file_stamp(mark->text);
}

offer_topic offers_name_topic(const home *where, const char *kind, slice subject) {
    CLEANUP(buffer_free) buffer both = {0}, digest = {0};
    buffer_printf(&both, "%s %.*s", where->project_rules.text, SLICE_ARGS(subject));
    offer_topic made;
    bool is_hashed = hex_encode_sha256(buffer_view(&both), &digest) == STATUS_OK;
    text_format(made.text, sizeof made.text, "%s-%.32s", kind, is_hashed ? buffer_text(&digest) : "");
    return made;
}

bool offers_were_made(const home *where, const char *topic) {
    return !find_unused_mark(where, topic, &(file_path){""});
}

void offers_settle(const home *where, const char *topic) {
    file_path mark;
    if (find_unused_mark(where, topic, &mark) && file_replace(mark.text, SLICE(""), 0600))
        terminal_notice("%s", status_message());
}

bool offers_ask_once(const home *where, const char *topic, const char *question, bool by_default) {
    if (offers_were_made(where, topic))
        return false;
    prompt_reply reply = prompt_yes_or_no(question, by_default);
    if (reply != PROMPT_UNANSWERED) // a job in the background asks nobody
        offers_settle(where, topic);
    return reply == PROMPT_YES;
}

static status offer_strict(const home *where, const rule_files *rules) {
    static const char question[] =
        "The strict preset keeps your other files and keys from the command, and limits what it can send to\n"
        "the hosts that you allow. `stile presets strict` shows it, and `stile use strict` adds it later.\n"
        "Use it from now on? [Y/n] ";
    if (rule_files_use(rules, "strict") || !offers_ask_once(where, "strict", question, true))
        return STATUS_OK;
    return rule_edit_use(where, where->rules.text, "strict");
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
    if (!offers_ask_once(request->home, found.name, buffer_text(&question), false))
        return STATUS_OK;
    return rule_edit_use(request->home, request->home->rules.text, found.name);
}

static status offer_github(const home *where) {
    CLEANUP(github_grant_free) github_grant grant = {0};
    CLEANUP(buffer_free) buffer question = {0};
    if (!github_grant_find(where, &grant))
        return STATUS_OK;
    github_grant_describe(&grant, &question);
    if (!offers_ask_once(where, strrchr(where->project_rules.text, '/') + 1, buffer_text(&question), false))
        return STATUS_OK;
    return github_grant_give(&grant, where);
}

// Only an interactive shell gives a command a process group of its own, and the terminal with it.
bool offers_are_at_prompt(void) {
    return isatty(STDERR_FILENO) && tcgetpgrp(STDIN_FILENO) == getpid();
}

bool offers_have_terminal(void) {
    return isatty(STDIN_FILENO) && isatty(STDERR_FILENO);
}

bool offers_can_be_made(const run_request *request) {
    return request->command[0] && !request->away && offers_have_terminal();
}

status offers_make(const run_request *request) {
    if (!offers_can_be_made(request))
        return STATUS_OK;
    CLEANUP(rule_files_free) rule_files rules = {0};
    TRY(rule_files_load(request->home, &rules));
    TRY(offer_strict(request->home, &rules));
    if (policy_get_settings(rules.policy)->forbidden & FORBID_ALLOW)
        return STATUS_OK;
    TRY(offer_preset(request, &rules));
    return rule_files_use(&rules, "github") ? offer_github(request->home) : STATUS_OK;
}
