#include "base/os/process.h"
#include "base/os/signals.h"
#include "base/os/terminal.h"
#include "base/words.h"
#include "cli/accept/offer.h"
#include "cli/ask_registries.h"
#include "cli/changes/offer.h"
#include "cli/keys/key_masks.h"
#include "cli/log/run_end.h"
#include "cli/questions/left_open.h"
#include "cli/run/browser_trust.h"
#include "cli/run/dry_run.h"
#include "cli/run/env_files.h"
#include "cli/run/environment.h"
#include "cli/run/file_summary.h"
#include "cli/run/lock_summary.h"
#include "cli/run/logins.h"
#include "cli/run/offers.h"
#include "cli/run/private_proxy.h"
#include "cli/run/ssh_offers.h"
#include "cli/run/ssh_setup.h"
#include "cli/run/summary.h"
#include "config/agent_path.h"
#include "run/job/job.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

typedef struct {
    const run_request *request;
    const policy *rules;
    planning planned;
    engine bubblewrap;
    private_proxy proxy;
    file_summary summary;
    json_t *questions; // that it left open
} session;

static void session_free(session *self) {
    json_decref(self->questions);
    file_summary_free(&self->summary);
    private_proxy_free(&self->proxy);
    planning_free(&self->planned);
}

static status finish_environment(session *self, buffer *out) {
    file_plan *files = self->planned.files;
    OWNED(json_decref) json_t *variables = NULL;
    TRY(environment_to_json(self->proxy.environment, &variables));
    if (json_object_set_new(variables, "STILE_SESSION", json_string(self->proxy.session)))
        return failure_memory();
    if (files)
        TRY(file_plan_adjust_environment(files, variables));
    TRY(ssh_setup_apply(buffer_text(&self->proxy.ssh_agent), files, variables));
    TRY(logins_apply(buffer_view(&self->proxy.logins), self->request, files, variables));
    return environment_from_json(variables, out);
}

static void dismiss_proxy(void *context, int ended) {
    session *self = context;
    self->proxy.end = ended;
    if (self->request->away || offers_have_terminal())
        self->questions = left_open_fetch(self->request->home, self->proxy.session);
    private_proxy_dismiss(&self->proxy);
}

static status launch(session *self, int *ended) {
    const run_request *request = self->request;
    const planning *planned = &self->planned;
    CLEANUP(buffer_free) buffer entries = {0};
    TRY(finish_environment(self, &entries));
    TRY(key_masks_apply(buffer_view(&self->proxy.key_masks), planned->files));
    TRY(env_files_apply(buffer_view(&self->proxy.env_files), planned->files));
    if (planned->files &&
        browser_trust_supply(request->home, buffer_view(&self->proxy.ca_certificate), planned->files))
        terminal_notice("Chromium will not trust stile's CA: %s", status_message());
    OWNED(words_free) char **environment = words_list(buffer_view(&entries));
    if (!environment)
        return failure_memory();
    job_options options = {.home = request->home,
                           .session = self->proxy.session,
                           .bubblewrap = &self->bubblewrap,
                           .files = planned->files,
                           .store = planned->uses_store ? &planned->store : NULL,
                           .stops_calls = planned->files && !planned->machine.no_monitor[0],
                           .rules = self->rules,
                           .notices = self->summary.notices,
                           .command = request->command,
                           .environment = environment};
    OWNED(job_free) job *started = NULL;
    TRY(job_start(&options, &started));
    abilities_report(&planned->machine);
    file_summary_pass_notices(&self->summary);
    TRY(private_proxy_serve(&self->proxy, job_get_sandbox(started)));
    self->proxy.end = RUN_END_UNKNOWN;
    return job_run(started, self->proxy.lifeline, dismiss_proxy, self, ended);
}

// A signal that does not go to the command ends stile, but only once nothing is left of the run.
static status run_with_proxy(session *self, int *ended) {
    HELD_SIGNALS before = signals_hold();
    status result = private_proxy_start(self->request, &self->planned, &before, &self->proxy);
    if (!result && self->request->confined)
        result = engine_check_version(&self->bubblewrap);
    result = result ? result : private_proxy_await_start(&self->proxy);
    result = result ? result : launch(self, ended);
    private_proxy_stop(&self->proxy);
    return result;
}

static void warn(const run_request *request, const policy_settings *settings) {
    if (settings->is_locked && (request->all_files || !request->confined))
        terminal_notice("warning: `lock` does not apply with %s",
                        request->confined ? "--all-files" : "--unconfined");
    if (!request->confined)
        terminal_notice(
            "warning: --unconfined: the command can ignore the proxy, open the vault and change the rules");
    else if (request->all_files)
        terminal_notice("warning: --all-files: the command can read your credentials, and plant a way out in "
                        "a file such as ~/.bashrc");
    if (request->learning)
        terminal_notice("WARNING: --learn: EVERY public host that no rule restricts is ALLOWED, so the "
                        "command can send what it reads anywhere");
}

// It is opened before the command runs, and not through a link: the command could plant one.
static status open_report(agent_reach reach, const char *path, int *out) {
    struct stat about;
    if (lstat(path, &about) == 0 && S_ISLNK(about.st_mode))
        return failure(STATUS_INVALID, "the report %s is a symbolic link; name a file by its real path",
                       path);
    file_path real;
    TRY(agent_path_resolve(reach, path, LINKS_REFUSED, &real));
    *out = file_open_exact(real.text, O_WRONLY | O_CREAT | O_TRUNC | O_NONBLOCK);
    return *out < 0
               ? failure(STATUS_INVALID, "cannot write the report %s: %s", path, status_error_text(errno))
               : STATUS_OK;
}

static status check_permitted(const run_request *request, const policy_settings *settings) {
    unsigned set = settings->forbidden;
    if (settings->requires_strict && (request->all_files || !request->confined))
        return failure(STATUS_INVALID,
                       "the managed rules require strict, and with %s the command could get round it; leave "
                       "that flag out",
                       request->all_files ? "--all-files" : "--unconfined");
    TRY(request->learning ? forbidden_check(set, FORBID_LEARN, "--learn") : STATUS_OK);
    TRY(request->all_files ? forbidden_check(set, FORBID_ALL_FILES, "--all-files") : STATUS_OK);
    return request->confined ? STATUS_OK : forbidden_check(set, FORBID_UNCONFINED, "--unconfined");
}

static status choose_review(const invocation *call, const run_request *request,
                            const policy_settings *settings, bool *out) {
    *out = settings->requires_review || invocation_has(call, "review");
    if (*out && (request->all_files || !request->confined))
        return failure(STATUS_INVALID, "%s, and with %s the command could get round it; leave that flag out",
                       settings->requires_review ? "the managed rules require review"
                                                 : "--review holds every change to the project",
                       request->all_files ? "--all-files" : "--unconfined");
    return invocation_has(call, "dry-run") ? STATUS_OK : changes_prepare(&call->home, *out);
}

static status run_planned(invocation *call, const run_request *request, int *ended) {
    CLEANUP(rule_files_free) rule_files rules = {0};
    TRY(rule_files_load(&call->home, &rules));
    TRY(check_permitted(request, policy_get_settings(rules.policy)));
    bool reviews = false;
    TRY(choose_review(call, request, policy_get_settings(rules.policy), &reviews));
    TRY(policy_extend(rules.policy, request->allowed, request->learning));
    TRY(run_request_add_paths(call, &rules));
    CLEANUP(session_free)
    session self = {request, rules.policy, PLANNING_NONE, .proxy = PRIVATE_PROXY_NONE,
                    .summary = FILE_SUMMARY_NONE};
    if (request->confined) {
        TRY(planning_make((file_plan_options){&call->home, &rules, request->all_files, .reviews = reviews,
                                              .report = invocation_value(call, "report"),
                                              .command = request->command},
                          &self.planned));
        file_plan_report_idle_lines(self.planned.files);
    }
    if (invocation_has(call, "dry-run")) {
        abilities_report(&self.planned.machine);
        return dry_run_print(request, &rules, self.planned.files);
    }
    if (request->confined)
        TRY(engine_locate(&self.bubblewrap));
    if (request->confined && offers_can_be_made(request))
        TRY(ssh_offers_make(&call->home, &rules, self.planned.files));
    CLEANUP(descriptor_close) int report = -1;
    if (invocation_has(call, "report"))
        TRY(open_report((agent_reach){&call->home, &rules}, invocation_value(call, "report"), &report));
    warn(request, policy_get_settings(rules.policy));
    if (reviews && !invocation_has(call, "review"))
        terminal_notice("the managed rules require review, so every change to the project is held");

    TRY(file_summary_begin(&call->home, &self.planned, &self.summary));
    TRY(run_with_proxy(&self, ended));
    call->exit_code = run_end_exit_code(*ended);
    bool refused = false;
    status told = summary_finish(&(summary_options){&call->home, self.proxy.session, request->learning,
                                                    report, call->exit_code, invocation_has(call, "save")},
                                 &refused);
    if (told)
        terminal_notice("%s", status_message());
    lock_summary_print(self.planned.files, request->command, WIFEXITED(*ended) && WEXITSTATUS(*ended));
    file_summary_finish(&self.summary, !request->away || offers_are_at_prompt());
    if (left_open_offer(&call->home, self.questions, offers_are_at_prompt() && !WIFSIGNALED(*ended)))
        terminal_notice("%s", status_message());
    if (told)
        return failure(told, "this run's summary is incomplete");
    TRY(invocation_has(call, "save") ? proposal_save_learned(&call->home, self.proxy.session) : STATUS_OK);
    if (refused && invocation_has(call, "fail-on-deny"))
        return failure(STATUS_REFUSED, "something was refused or not logged, and --fail-on-deny was given");
    return STATUS_OK;
}

static status run(invocation *call) {
    CLEANUP(run_request_free) run_request request = {0};
    TRY(run_request_read(call, &request));
    TRY(process_check_descriptors());
    call->home.presets = request.presets;
    proposal_offer(&call->home, offers_can_be_made(&request) && !invocation_has(call, "dry-run"));
    if (!invocation_has(call, "dry-run")) {
        TRY(ask_registries_for_rules(&call->home, NULL));
        TRY(offers_make(&request));
    }
    int ended = 0;
    TRY(run_planned(call, &request, &ended));
    // A shell stops a loop only if its command died of the Ctrl-C, not if it exited with that code.
    if (WIFSIGNALED(ended) && signal(WTERMSIG(ended), SIG_DFL) != SIG_ERR)
        (void)raise(WTERMSIG(ended));
    return STATUS_OK;
}

const command command_run = {
    .name = "run",
    .group = GROUP_PROXY,
    .summary = "Run a command confined, with a private proxy as its only way out",
    .operands = "-- COMMAND...",
    .most_operands = SIZE_MAX,
    .flags =
        (const flag[]){
            {"allow", "TARGET", "allow this too, for this run", true},
            {"use", "PRESET", "use this preset too, for this run", true},
            {"secret", "NAME", "give it only the secrets that are named", true},
            {"secret-from-env", "NAME[@HOST]", "take a key from the environment, and store it nowhere", true},
            {"env", "NAME", "pass this variable on as it is, though it looks like a key", true},
            {"learn", NULL, "allow every public host that no rule restricts, and print the rules needed",
             false},
            {"save", NULL, "with --learn, add those rules to the project's .stile.conf", false},
            {"away", NULL, "never wait for an answer: refuse, and list the questions at the end", false},
            {"review", NULL, "hold every change to the project until you apply it", false},
            {"all-files", NULL, "let it read and write your files, stile's own aside", false},
            {"write", "PATH", "let it write this too, for this run", true},
            {"read", "PATH", "show it this hidden path, for this run", true},
            {"hide", "PATH", "hide this from it, for this run", true},
            {"socket", "PATH", "pass in a socket file, such as a database's", true},
            {"publish", "[OUTSIDE:]PORT", "let your browser reach this port inside", true},
            {"report", "FILE", "write the summary as JSON", false},
            {"fail-on-deny", NULL, "exit 1 if anything was refused", false},
            {"dry-run", NULL, "print what it could write, read and reach, and run nothing", false},
            {"unconfined", NULL, "run it with no sandbox, where none can be made", false},
            {0}},
    .details =
        "The command can write only the project and a private home, and gets a stand-in for each secret.\n"
        "A new host is asked about in this terminal. stile exits as the command did.\n",
    .example = "stile run -- aider\nstile run --allow pypi.org --allow files.pythonhosted.org -- pip install "
               "httpx\n",
    .run = run,
};
