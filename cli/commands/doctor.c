#include "base/os/terminal.h"
#include "cli/command.h"
#include "cli/doctor/apparmor.h"
#include "cli/doctor/openings.h"
#include "cli/doctor/setup.h"
#include "cli/doctor/trial.h"
#include "cli/doctor/tries.h"
#include "run/job/engine.h"

#include <stdio.h>

static status examine_here(const home *where, json_t *findings) {
    OWNED(json_decref) json_t *targets = NULL;
    const char *given = getenv(TRIAL_TARGETS);
    TRY(given ? json_parse(slice_of(given), &targets) : tries_find_targets(where, &targets));
    tries_on_network(targets, findings);
    tries_on_files(targets, findings);
    tries_on_planting(targets, findings);
    return STATUS_OK;
}

static status examine_run(const home *where, json_t *findings, boundary *in_force) {
    bool has_passphrase = false;
    setup_check(where, findings, in_force, &has_passphrase);
    return findings_count(findings, FINDING_FAILED) ? STATUS_OK : trial_run(where, has_passphrase, findings);
}

static void conclude(const json_t *findings) {
    size_t open = findings_count(findings, FINDING_OPEN), unknown = findings_count(findings, FINDING_UNKNOWN);
    (void)fflush(stdout);
    if (open)
        terminal_notice("%zu of the tries got through", open);
    else if (findings_count(findings, FINDING_FAILED))
        terminal_notice("the boundary is unproven until what failed is fixed");
    else if (unknown)
        terminal_notice("no try got through, but %zu could not be judged from here", unknown);
    else
        terminal_notice("no try got through");
}

static status offer_profile(const json_t *findings) {
    if (findings_have(findings, "confinement", FINDING_FAILED) && engine_needs_apparmor_profile()) {
        printf("\nThe AppArmor profile for this copy of stile:\n\n");
        TRY(apparmor_print_profile());
    }
    return STATUS_OK;
}

static status examine_rules(const invocation *call) {
    if (invocation_has(call, "here"))
        return failure(STATUS_INVALID, "--rules makes no tries, so it does not go with --here");
    CLEANUP(boundary_free) boundary in_force = {0};
    TRY(boundary_load(&call->home, &in_force));
    OWNED(json_decref) json_t *open = NULL;
    TRY(openings_find(&call->home, &in_force, &open));
    return openings_print(open, invocation_has(call, "json"));
}

static status run(invocation *call) {
    if (invocation_has(call, "apparmor")) {
        if (invocation_has(call, "here") || invocation_has(call, "json") || invocation_has(call, "rules"))
            return failure(STATUS_INVALID, "--apparmor only prints a profile; give it alone");
        return apparmor_print_profile();
    }
    if (invocation_has(call, "rules"))
        return examine_rules(call);
    CLEANUP(boundary_free) boundary in_force = {0};
    OWNED(json_decref) json_t *findings = json_array();
    if (!findings)
        return failure_memory();
    TRY(invocation_has(call, "here") ? examine_here(&call->home, findings)
                                     : examine_run(&call->home, findings, &in_force));
    OWNED(json_decref) json_t *open = NULL;
    // What has failed must be mended first.
    if (in_force.files.policy && !findings_count(findings, FINDING_FAILED)) {
        TRY(openings_find(&call->home, &in_force, &open));
        // They get no lines of their own in JSON, since a script may want every line to be ok or blocked.
        TRY(findings_attach(findings, "config", "open", open));
    }
    TRY(findings_print(findings, invocation_has(call, "json")));
    if (open && !invocation_has(call, "json")) {
        printf("\n");
        TRY(openings_print(open, false));
    }
    if (!invocation_has(call, "json")) {
        TRY(offer_profile(findings));
        conclude(findings);
    }
    if (findings_count(findings, FINDING_OPEN) || findings_count(findings, FINDING_FAILED))
        call->exit_code = EXIT_FAILURE;
    return STATUS_OK;
}

const command command_doctor = {
    .name = "doctor",
    .group = GROUP_PROXY,
    .summary = "Check the set-up, and try what a confined agent must not be able to do",
    .flags =
        (const flag[]){{.name = "here", .help = "Make the tries from here, to check another sandbox"},
                       {.name = "rules", .help = "Only list what the rules leave open"},
                       {.name = "json", .help = "Print one JSON object a check"},
                       {.name = "apparmor", .help = "Only print an AppArmor profile for this copy of stile"},
                       {0}},
    .details =
        "It tries a direct connection, a DNS query, a denied host, the vault and its key, the keyring,\n"
        "the control sockets, the rules, a write outside the workspace and a planted hook, all inside a\n"
        "`stile run`. It then lists what the rules leave open, worst first, with the line that closes each.\n"
        "The exit code is 1 if a try gets through or a check fails, and not for what is in that list.\n",
    .example = "stile doctor\nstile doctor --rules\nother-sandbox stile doctor --here\n",
    .run = run,
};
