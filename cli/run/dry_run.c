#include "cli/run/dry_run.h"

#include "cli/output.h"
#include "cli/run/secret_choice.h"
#include "cli/secret_view.h"
#include "proxy/policy/judge.h"
#include "vault/store/vault.h"

#include <stdio.h>

static void print_network(const run_request *request, const policy *rules) {
    output_line(request->confined ? "Reachable, through the proxy alone:"
                                  : "Reachable through the proxy, which the command can ignore:");
    size_t cursor = 0;
    for (const rule *each = NULL; (each = policy_next_rule(rules, &cursor));)
        if (!rule_has_expired(each, clock_wall()))
            output_line("  %s", each->text);
    verdict otherwise = policy_get_settings(rules)->otherwise;
    output_line("  any other host is %s", otherwise == VERDICT_ALLOW ? "allowed, if it is public"
                                          : otherwise == VERDICT_ASK ? "asked about"
                                                                     : "denied");
    if (request->confined && policy_get_settings(rules)->signing.text)
        output_line("  your ssh-agent, for `%s`", policy_get_settings(rules)->signing.text);
    published_port port;
    for (const char **each = request->published; *each && !run_request_read_ports(*each, &port); each++)
        output_line("  port %u inside is published on 127.0.0.1:%u", port.inside, port.outside);
}

static status print_secrets(const run_request *request, const rule_files *rules) {
    OWNED(vault_close) vault *opened = NULL;
    CLEANUP(secret_list_free) secret_list secrets = {0}, given = {0};
    CLEANUP(secret_choice_free) secret_choice choice = {.request = request};
    status result = vault_open(request->home, VAULT_EXISTING, &opened);
    if (result != STATUS_NOT_FOUND)
        TRY(result ? result : vault_secrets_for(opened, request->home, &secrets));
    TRY(secret_choice_apply(&choice, rules, &secrets));
    TRY(secret_choice_list_given(&choice, &secrets, &given));
    output_line("Secrets, as stand-ins:%s", given.count ? "" : " none");
    for (size_t i = 0; i < given.count; i++) {
        CLEANUP(buffer_free) buffer pins = {0};
        secret_view_pins(&given.items[i], &pins);
        output_line("  %s, for %s", given.items[i].name, buffer_text(&pins));
    }
    if (choice.withheld.count)
        output_line("Secrets that are withheld:");
    for (size_t i = 0; i < choice.withheld.count; i++)
        output_line("  %s", choice.withheld.items[i]);
    return STATUS_OK;
}

status dry_run_print(const run_request *request, const rule_files *rules, const file_plan *files) {
    CLEANUP(buffer_free) buffer described = {0};
    if (files)
        file_plan_describe(files, &described);
    else
        buffer_put_text(&described, "Files: all that you can read and write\n");
    TRY(buffer_status(&described));
    (void)fputs(buffer_text(&described), stdout);
    print_network(request, rules->policy);
    return print_secrets(request, rules);
}
