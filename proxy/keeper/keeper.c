#include "audit/last_use.h"
#include "base/os/process.h"
#include "base/os/syscall_filter.h"
#include "base/os/terminal.h"
#include "base/random.h"
#include "proxy/channel/counters.h"
#include "proxy/keeper/approvals/notifier_start.h"
#include "proxy/keeper/state.h"

#include <time.h>
#include <unistd.h>

enum { TICK = 100, TICKS_PER_SYNC = 50, STOP_PATIENCE = 3000 };

void keeper_pack_health(const keeper *self, buffer *out) {
    pack_number(out, 1, self->log_failed);
    pack_number(out, 1, self->guard_is_full);
}

static void tell_health(keeper *self) {
    CLEANUP(buffer_free) buffer fields = {0};
    keeper_pack_health(self, &fields);
    supervisor_tell_all(self, MESSAGE_HEALTH, &fields, -1);
}

static void note_guard_state(keeper *self) {
    const char *excess = self->guarded.excess;
    if (self->guard_is_full == (*excess != '\0'))
        return;
    self->guard_is_full = *excess;
    if (self->guard_is_full) {
        terminal_notice("guard: %s, or start stile again. New requests are refused meanwhile", excess);
        audit_event(self->audit, "guard_failed", json_pack("{so}", "detail", json_from_text(excess)));
    } else {
        terminal_notice("guard: it is within its limits again");
    }
    tell_health(self);
}

static void note_log_state(keeper *self, status written) {
    if (self->log_failed == (written != STATUS_OK))
        return;
    self->log_failed = written != STATUS_OK;
    if (self->log_failed)
        terminal_notice("%s; new requests are refused until it can be written", status_message());
    else
        terminal_notice("the audit log can be written again");
    tell_health(self);
}

void keeper_flush_log(keeper *self) {
    note_log_state(self, audit_flush(self->audit));
}

// If it fails, the log still has each use, and is what the owner is told about.
static void save_last_use(keeper *self) {
    if (self->last_used_unsaved)
        self->last_used_unsaved = last_use_save(self->home, &self->secrets, self->last_used) != STATUS_OK;
}

static void on_tick(uv_timer_t *handle) {
    keeper *self = handle->data;
    note_log_state(self, ++self->ticks % TICKS_PER_SYNC ? audit_flush(self->audit) : audit_sync(self->audit));
    if (self->ticks % TICKS_PER_SYNC == 0)
        save_last_use(self);
    reload_if_changed(self);
    note_guard_state(self);
    questions_tend(self);
    oauth_lock_tend(self);
    control_tend(self->control);
    if (self->drain_ends && (clock_steady() >= self->drain_ends || !supervisor_has_workers(self))) {
        keeper_stop(self, STATUS_OK);
        return;
    }
    if (!self->drain_ends && supervisor_tend(self))
        terminal_notice("%s", status_message());
}

static void on_stop_overdue(uv_timer_t *handle) {
    supervisor_kill_all(handle->data);
}

void keeper_stop(keeper *self, status outcome) {
    if (self->stopping)
        return;
    self->stopping = true;
    self->outcome = outcome;
    uv_timer_start(&self->tick, on_stop_overdue, STOP_PATIENCE, 0);
    if (self->held_lock) // a rotated token may be on its way, so the end of the refresh lock stops the worker
        return;
    if (supervisor_has_workers(self))
        supervisor_tell_all(self, MESSAGE_STOP, NULL, -1);
    else
        uv_stop(&self->loop);
}

static void on_signal(uv_signal_t *handle, int number) {
    keeper *self = handle->data;
    if (number != SIGTERM || self->privacy || self->drain_ends) {
        keeper_stop(self, STATUS_OK);
        return;
    }
    self->drain_ends = clock_steady() + policy_get_settings(self->rules.policy)->drain_timeout;
    supervisor_tell_all(self, MESSAGE_DRAIN, NULL, -1);
}

static void on_lifeline_cut(uv_poll_t *handle, int result, int events) {
    (void)result, (void)events;
    uv_poll_stop(handle);
    keeper_stop(handle->data, STATUS_OK);
}

keeper_facts keeper_get_facts(const keeper *self) {
    return (keeper_facts){self->session,
                          self->listener_count ? self->listeners[0].name : DEFAULT_LISTEN,
                          vault_view(self->vault),
                          &self->secrets,
                          &self->rules,
                          &self->logins};
}

agent_reach keeper_get_reach(const keeper *self) {
    return (agent_reach){self->home, &self->rules};
}

json_t *keeper_describe(const keeper *self) {
    json_t *names = json_array();
    for (size_t i = 0; i < self->listener_count; i++)
        json_array_append_new(names, json_from_slice(slice_of(self->listeners[i].name)));
    return json_pack("{ss,ss,si,so,so}", "kind", self->privacy ? "run" : "serve", "version", STILE_VERSION,
                     "pid", getpid(), "project", json_from_slice(slice_of(self->home->project.text)),
                     "listen", names);
}

static void announce(watched *changed, const char *what) {
    if (changed->announce)
        terminal_notice("%s reloaded", what);
    changed->announce = false;
}

void keeper_note_applied(keeper *self) {
    if (!self->privacy) { // the terminal is the command's
        announce(&self->rules_watch, "rules");
        announce(&self->vault_watch, "vault");
    }
    if (self->ready)
        return;
    self->ready = true;
    OWNED(json_decref) json_t *about = keeper_describe(self);
    json_object_set_new(about, "session", json_string(self->session));
    json_object_set_new(about, "control", json_from_slice(slice_of(control_path(self->control))));
    json_object_set_new(about, "started", json_integer(clock_wall()));
    if (registry_announce(&self->registration, about))
        terminal_notice("%s; other commands will not find this proxy", status_message());
    notifier_start(&self->loop, &self->notifier, self->home, self->session);
    if (self->privacy && self->privacy->on_serving && self->privacy->on_serving(self->privacy->serving))
        keeper_stop(self, STATUS_OK);
    for (size_t i = 0; i < self->listener_count && !self->privacy; i++)
        terminal_notice("listening on %s", self->listeners[i].name);
}

static status open_listeners(keeper *self, const keeper_options *options) {
    if (self->privacy && !options->listen_count)
        return STATUS_OK;
    const policy_settings *chosen = policy_get_settings(self->rules.policy);
    const char *const *names = options->listen_count ? options->listen : chosen->listen;
    size_t count = options->listen_count ? options->listen_count : chosen->listen_count;
    if (count > LISTENERS_MAX)
        return failure(STATUS_INVALID, "stile can listen on at most %d addresses", LISTENERS_MAX);
    do {
        const char *name = count ? names[self->listener_count] : DEFAULT_LISTEN;
        if (slice_starts_with(slice_of(name), SLICE("tls:")) && !buffer_length(&self->rules.certificate))
            return failure(STATUS_INVALID, "%s needs a `certificate FILE` line in the rules", name);
        TRY(listening_open(name, self->client_table.count > 0, &self->listeners[self->listener_count]));
    } while (++self->listener_count < count);
    return STATUS_OK;
}

// The time first, so that sessions and their logs sort by age.
static void name_session(keeper *self) {
    struct tm now;
    size_t length = strftime(self->session, sizeof self->session, "%Y%m%d-%H%M%S-",
                             gmtime_r(&(time_t){time(NULL)}, &now));
    random_text(self->session + length, sizeof self->session - 1 - length,
                SLICE("abcdefghijklmnopqrstuvwxyz"));
}

static status start_handles(keeper *self) {
    static const int stopping[COUNT(self->signals)] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    // Both are met as failed writes.
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    for (size_t i = 0; i < COUNT(stopping); i++) {
        struct sigaction inherited;
        self->signals[i].data = self;
        bool may_be_ignored = stopping[i] == SIGHUP || stopping[i] == SIGQUIT; // by nohup, or a script's `&`
        if (may_be_ignored && sigaction(stopping[i], NULL, &inherited) == 0 &&
            inherited.sa_handler == SIG_IGN)
            continue;
        if (uv_signal_init(&self->loop, &self->signals[i]) ||
            uv_signal_start(&self->signals[i], on_signal, stopping[i]))
            return failure(STATUS_SYSTEM, "cannot handle signals");
    }
    self->tick.data = self;
    uv_timer_init(&self->loop, &self->tick);
    uv_timer_start(&self->tick, on_tick, TICK, TICK);
    return STATUS_OK;
}

status keeper_start(const keeper_options *options, keeper **out) {
    TRY(process_check_descriptors());
    TRY(syscall_filter_check());
    keeper *made = calloc(1, sizeof *made);
    int error = made ? uv_loop_init(&made->loop) : UV_ENOMEM;
    if (error) {
        free(made);
        return failure(STATUS_SYSTEM, "cannot start the event loop: %s", status_error_text(-error));
    }
    OWNED(keeper_free) keeper *self = made;
    self->home = options->home;
    self->privacy = options->privacy;
    self->registration.file = self->counters = -1;
    name_session(self);
    TRY(reload_rules_first(self));
    TRY(reload_vault_first(self));
    // Any passphrase has been asked for. What is made from here on is removed after a signal.
    TRY(start_handles(self));
    TRY(open_listeners(self, options));
    TRY(reload_inherit_proxy(self));
    TRY(audit_open(self->home, self->session, vault_view(self->vault)->audit_key, &self->audit));
    reload_mirrors(self);
    audit_event(self->audit, "start", keeper_describe(self));
    reload_guarded_files(self);
    if (self->guarded.excess[0])
        return failure(STATUS_INVALID, "guard: %s", self->guarded.excess);
    TRY(audit_flush(self->audit));
    TRY(counters_make(&self->counters));
    self->last_used = json_object();
    self->last_found = json_object();
    TRY(registry_join(self->home, self->session, &self->registration));
    TRY(control_open(self, &self->control));
    // The stub resolver's names are one worker's own.
    self->slot_count = self->privacy ? 1 : policy_get_settings(self->rules.policy)->workers;
    TRY(supervisor_tend(self));
    *out = TAKE(self);
    return STATUS_OK;
}

status keeper_run(keeper *self) {
    self->lifeline.data = self;
    if (self->privacy && (uv_poll_init(&self->loop, &self->lifeline, self->privacy->lifeline) ||
                          uv_poll_start(&self->lifeline, UV_READABLE, on_lifeline_cut)))
        keeper_stop(self, STATUS_SYSTEM);
    uv_run(&self->loop, UV_RUN_DEFAULT);
    save_last_use(self);
    audit_event(self->audit, "stop", json_object());
    TRY(audit_sync(self->audit));
    return self->outcome ? failure(self->outcome, "the worker could not start") : STATUS_OK;
}

static void close_handle(uv_handle_t *handle, void *unused) {
    (void)unused;
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

void keeper_free(keeper *self) {
    supervisor_reap_all(self);
    control_close(self->control);
    registry_leave(&self->registration);
    questions_free(self);
    refresh_free(self);
    guarded_files_free(&self->guarded);
    client_table_free(&self->client_table);
    agent_logins_free(&self->logins);
    inherited_proxy_free(&self->inherited);
    pac_routes_free(&self->pac);
    descriptor_close(&self->counters);
    oauth_lock_release(self);
    json_decref(self->last_used);
    json_decref(self->last_found);
    for (size_t i = 0; i < self->listener_count; i++)
        listening_close(&self->listeners[i]);
    for (size_t i = 0; i < self->inside_count; i++)
        descriptor_close(&self->inside[i].descriptor);
    uv_walk(&self->loop, close_handle, NULL);
    uv_run(&self->loop, UV_RUN_DEFAULT);
    uv_loop_close(&self->loop);
    audit_close(self->audit);
    if (self->issuer)
        issuer_free(self->issuer);
    if (self->vault)
        vault_close(self->vault);
    secret_list_free(&self->secrets);
    rule_files_free(&self->rules);
    free(self);
}
