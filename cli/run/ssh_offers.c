#include "cli/run/ssh_offers.h"

#include "cli/rule_change.h"
#include "cli/run/offers.h"
#include "cli/run/ssh_remotes.h"
#include "cli/run/ssh_setup.h"
#include "proxy/policy/judge.h"

static status offer_signing(const home *where) {
    static const char question[] =
        "Git signs with your ssh key, which the command cannot read. Your ssh-agent can sign for it: commits "
        "and\n"
        "tags, and no log-in. `stile sign git` allows that later, in every project.\n"
        "Allow it in this project? [y/N] ";
    return offers_ask_once(where, offers_name_topic(where, "ssh", SLICE("sign git")).text, question, false)
               ? rule_change_add_offered(where, "sign git")
               : STATUS_OK;
}

static status offer_remote(const home *where, const rule_files *rules, slice remote) {
    offer_topic about = offers_name_topic(where, "ssh", remote);
    authority to;
    if (offers_were_made(where, about.text) || ssh_remotes_resolve((agent_reach){where, rules}, remote, &to))
        return STATUS_OK;
    char line[sizeof(authority_text) + 16];
    text_format(line, sizeof line, "allow %s ssh", authority_format(&to, 0).text);
    rule_decision now = judge_request(rules->policy, &(judge_query){.to = &to, .now = clock_wall()});
    // A rule that denies it, or one that must see each request, would win over the line.
    if (now.ssh || (now.rule && now.verdict == VERDICT_DENY) || now.inspection == INSPECTION_SCOPED) {
        const rule *by = now.inspection == INSPECTION_SCOPED ? now.inspection_rule : now.rule;
        if (by && !by->until)
            offers_settle(where, about.text); // or each start would run `ssh -G` again
        return STATUS_OK;
    }
    CLEANUP(buffer_free) buffer question = {0};
    buffer_printf(
        &question,
        "A git remote is reached over ssh. With `%s`, the command can log in there as you.\n"
        "stile cannot see into ssh: neither rules on refs nor the guard limit what is pushed or sent.\n"
        "%sAllow it in this project? [y/N] ",
        line,
        slice_is(host_view(&to.host), "github.com")
            ? "With `stile use github`, git@github.com: remotes go over HTTPS, where those limits hold.\n"
            : "");
    return offers_ask_once(where, about.text, buffer_text(&question), false)
               ? rule_change_add_offered(where, line)
               : STATUS_OK;
}

status ssh_offers_make(const home *where, const rule_files *rules, file_plan *files) {
    const policy_settings *settings = policy_get_settings(rules->policy);
    if (ssh_setup_passes_whole_agent(files))
        return STATUS_OK;
    const git_habits *habits = file_plan_get_git_habits(files);
    TRY(habits->signs_with_ssh && !settings->signing.text ? offer_signing(where) : STATUS_OK);
    CLEANUP(text_list_free) text_list remotes = {0};
    TRY(settings->forbidden & (FORBID_ALLOW | FORBID_TUNNEL) ? STATUS_OK
                                                             : ssh_remotes_list(habits, rules, &remotes));
    for (size_t i = 0; i < remotes.count; i++)
        TRY(offer_remote(where, rules, slice_of(remotes.items[i])));
    return STATUS_OK;
}
