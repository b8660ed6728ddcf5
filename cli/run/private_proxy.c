#include "cli/run/private_proxy.h"

#include "base/os/child.h"
#include "base/os/terminal.h"
#include "base/pack.h"
#include "cli/accept/needed_secrets.h"
#include "cli/command_line/command_record.h"
#include "cli/keys/key_masks.h"
#include "cli/log/run_end.h"
#include "cli/run/env_files.h"
#include "cli/run/environment.h"
#include "cli/run/secret_choice.h"
#include "cli/run/ssh_setup.h"
#include "config/presets.h"
#include "control/registry.h"
#include "proxy/keeper/keeper.h"
#include "run/network/namespace_helper.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

// The keeper reports six times when it has started, and once when it serves. A report is a status, a length
// and a text.
enum { REPORT_HEAD = 5 };

static status report(int lifeline, status result, slice text) {
    CLEANUP(buffer_free) buffer message = {0};
    pack_number(&message, 1, result);
    pack_slice(&message, result ? slice_of(status_message()) : text);
    TRY(buffer_status(&message));
    return descriptor_write_all(lifeline, buffer_view(&message));
}

static status receive(int lifeline, size_t count, buffer *out) {
    return descriptor_read_exactly(lifeline, count, out)
               ? STATUS_OK
               : failure(STATUS_SYSTEM, "the proxy ended before the command could start");
}

static status await_report(int lifeline, buffer *text) {
    TRY(signals_wait_for_input(lifeline));
    CLEANUP(buffer_free) buffer head = {0};
    TRY(receive(lifeline, REPORT_HEAD, &head));
    unpacker fields = {.rest = buffer_view(&head)};
    status result = (status)unpack_number(&fields, 1);
    TRY(receive(lifeline, unpack_number(&fields, 4), text));
    return result ? failure(result, "%s", buffer_text(text)) : STATUS_OK;
}

static status report_serving(void *lifeline) {
    return report(*(int *)lifeline, STATUS_OK, SLICE(""));
}

static status greet(const secret_choice *choice, const file_plan *files, const keeper *running,
                    int lifeline) {
    keeper_facts facts = keeper_get_facts(running);
    const run_request *request = choice->request;
    CLEANUP(secret_list_free) secret_list given = {0};
    TRY(secret_choice_list_given(choice, facts.secrets, &given));
    secret_choice_report(choice);
    needed_secrets_report(facts.rules, facts.secrets);
    client_setup setup = {request->home, facts.address, facts.vault->ca_certificate,
                          &given,        facts.rules,   *facts.ssh_agent != '\0'};
    if (files && policy_uses_ssh_agent(facts.rules->policy, clock_wall()))
        ssh_setup_report(files);
    CLEANUP(buffer_free) buffer greeting = {0}, env_files = {0}, logins = {0}, key_masks = {0};
    buffer_put(&greeting, (slice){facts.session, strlen(facts.session) + 1});
    TRY(environment_make(&(environment_sources){request, &setup, facts.secrets, &facts.vault->secrets},
                         &greeting));
    setup.secrets = facts.secrets; // a withheld value is kept out of the files too
    TRY(env_files_survey(&setup, facts.vault, &env_files));
    TRY(key_masks_survey(choice->keys, facts.secrets, &facts.vault->secrets, &key_masks));
    settings_keys_forget_files(choice->keys);
    TRY(agent_logins_disguise(facts.logins, &given, &logins));
    TRY(report(lifeline, STATUS_OK, buffer_view(&greeting)));
    TRY(report(lifeline, STATUS_OK, buffer_view(&env_files)));
    TRY(report(lifeline, STATUS_OK, buffer_view(&key_masks)));
    TRY(report(lifeline, STATUS_OK, buffer_view(&logins)));
    TRY(report(lifeline, STATUS_OK, slice_of(facts.ssh_agent)));
    return report(lifeline, STATUS_OK, slice_of(facts.vault->ca_certificate));
}

static status keep(const run_request *request, const planning *planned, int lifeline,
                   int namespace_helper_line, int notices) {
    CLEANUP(settings_keys_free) settings_keys keys = {request, planned, .kept = KEPT_STANDINS_NONE};
    CLEANUP(secret_choice_free) secret_choice choice = {request, .keys = &keys};
    preset started;
    const char *agent = preset_find_for_command(request->command, &started) ? started.name : NULL;
    keeper_privacy privacy = {request->allowed,
                              request->learning,
                              secret_choice_apply,
                              &choice,
                              lifeline,
                              report_serving,
                              &lifeline,
                              request->confined,
                              agent,
                              ssh_setup_find_agent(planned->files),
                              planned->rules,
                              request->away,
                              run_end_receive};
    static const char *const anywhere[] = {"127.0.0.1:0"};
    keeper_options options = {request->home, anywhere, !request->confined, &privacy};
    OWNED(keeper_free) keeper *running = NULL;
    TRY(keeper_start(&options, &running));
    TRY(command_record_write(running, request->command));
    // Any passphrase has been asked for. From here on, Ctrl-C and Ctrl-Z are for the command alone.
    (void)setsid();
    if (notices >= 0 && dup2(notices, STDERR_FILENO) < 0)
        return failure_errno("cannot start the proxy");
    TRY(greet(&choice, planned->files, running, lifeline));
    CLEANUP(buffer_free) buffer go = {0};
    status opened = keeper_open_control(running); // while the sandbox is being made
    status result = receive(lifeline, 1, &go);
    TRY(opened);
    if (!result && request->confined)
        result = keeper_move_in(running, namespace_helper_line);
    for (const char **each = request->published; *each && !result; each++) {
        published_port port = {0};
        result = run_request_read_ports(*each, &port);
        result = result ? result : keeper_publish(running, port);
    }
    // Its parent stops it, by closing the lifeline.
    if (result && report(lifeline, result, SLICE("")) == STATUS_OK)
        privacy.on_serving = NULL;
    return keeper_run(running);
}

status private_proxy_start(const run_request *request, const planning *planned, const sigset_t *unheld,
                           private_proxy *out) {
    out->home = request->home;
    if (request->confined)
        TRY(namespace_helper_start(&out->namespace_helper_line, &out->namespace_helper));
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return failure_errno("cannot start the proxy");
    out->lifeline = ends[0];
    CLEANUP(descriptor_close) int its_end = ends[1];
    // A notice could land in the middle of the command's screen, or of a question. What overflows is dropped.
    int held[2] = {-1, -1};
    if (isatty(STDERR_FILENO) && pipe2(held, O_CLOEXEC | O_NONBLOCK) < 0)
        return failure_errno("cannot start the proxy");
    out->notices = held[0];
    CLEANUP(descriptor_close) int its_notices = held[1];
    out->keeper = child_fork(&(child_options){0});
    if (out->keeper < 0)
        return failure_errno("cannot start the proxy");
    if (out->keeper == 0) {
        descriptor_close(&out->lifeline);
        (void)signal(SIGPIPE, SIG_IGN);
        signals_release(unheld);
        status result = keep(request, planned, its_end, out->namespace_helper_line, its_notices);
        exit(result && report(its_end, result, SLICE("")) != STATUS_OK ? EXIT_FAILURE : EXIT_SUCCESS);
    }
    return STATUS_OK;
}

status private_proxy_await_start(private_proxy *self) {
    TRY(await_report(self->lifeline, &self->greeting));
    TRY(await_report(self->lifeline, &self->env_files));
    TRY(await_report(self->lifeline, &self->key_masks));
    TRY(await_report(self->lifeline, &self->logins));
    TRY(await_report(self->lifeline, &self->ssh_agent));
    TRY(await_report(self->lifeline, &self->ca_certificate));
    self->environment = buffer_view(&self->greeting);
    self->session = slice_cut(&self->environment, '\0').data;
    return STATUS_OK;
}

status private_proxy_serve(private_proxy *self, pid_t inside) {
    if (inside)
        TRY(namespace_helper_join(self->namespace_helper_line, inside));
    descriptor_close(&self->namespace_helper_line);
    CLEANUP(buffer_free) buffer text = {0};
    self->is_told_to_serve = true;
    self->end = RUN_NOT_STARTED;
    (void)send(self->lifeline, "", 1, MSG_NOSIGNAL); // if the keeper is gone, its last report says why
    return await_report(self->lifeline, &text);
}

void private_proxy_dismiss(private_proxy *self) {
    // It may be waiting for a passphrase, and would not see its lifeline close.
    if (self->keeper > 0 && !buffer_length(&self->greeting))
        kill(self->keeper, SIGTERM);
    if (self->is_told_to_serve && self->lifeline >= 0)
        run_end_send(self->lifeline, self->end);
    descriptor_close(&self->lifeline);
    descriptor_close(&self->namespace_helper_line);
}

void private_proxy_stop(private_proxy *self) {
    private_proxy_dismiss(self);
    if (child_reap(&self->keeper))
        registry_tidy(self->home);
    child_reap(&self->namespace_helper);
    char text[4096];
    for (ssize_t got; self->notices >= 0 && (got = read(self->notices, text, sizeof text)) > 0;)
        if (descriptor_write_all(STDERR_FILENO, (slice){text, (size_t)got}))
            break;
    descriptor_close(&self->notices);
}

void private_proxy_free(private_proxy *self) {
    private_proxy_stop(self);
    buffer_free(&self->greeting);
    buffer_free(&self->env_files);
    buffer_free(&self->key_masks);
    buffer_free(&self->logins);
    buffer_free(&self->ssh_agent);
    buffer_free(&self->ca_certificate);
}
