#include "proxy/keeper/keeper.h"

#include "audit/log_folder.h"
#include "audit/log_retention.h"
#include "base/os/process.h"
#include "base/os/syscall_filter.h"
#include "base/os/terminal.h"
#include "proxy/channel/counters.h"
#include "proxy/keeper/approvals/notifier_start.h"
#include "proxy/keeper/parts.h"
#include "proxy/keeper/worker_requests.h"

enum { TICK = 100, TICKS_PER_SYNC = 50, STOP_PATIENCE = 3000 };

struct keeper {
    keeper_parts parts;
    const keeper_privacy *privacy;
    uv_loop_t loop;
    uv_poll_t lifeline;
    uv_signal_t signals[4];
    uv_timer_t tick;
    unsigned ticks;
    milliseconds drain_ends; // 0 unless it is draining
    status outcome;
    bool has_run, has_served;
    registration registration;
    child_watch notifier;
    log_retention retention;
};

static keeper *keeper_of(void *parts) {
    return CONTAINER_OF(parts, keeper, parts);
}

static void on_stop_overdue(uv_timer_t *handle) {
    supervisor_kill_all(&((keeper *)handle->data)->parts.workers);
}

static void stop(keeper *self, status outcome) {
    supervisor *workers = &self->parts.workers;
    if (workers->is_stopping)
        return;
    workers->is_stopping = true;
    self->outcome = outcome;
    uv_timer_start(&self->tick, on_stop_overdue, STOP_PATIENCE, 0);
    // A rotated token may be on its way, so the workers are stopped when the refresh lock is released.
    if (self->parts.lock.held)
        return;
    if (supervisor_has_workers(workers))
        supervisor_tell_all(workers, MESSAGE_STOP, NULL, -1);
    else
        uv_stop(&self->loop);
}

static void save_last_use(keeper_parts *parts) {
    secret_activity_save(&parts->activity, parts->identity.home, &parts->secrets.in_use);
}

// A file that is tried for one run, such as a CI job's, must not erase the log of every project.
static void remove_old_sessions(keeper *self) {
    const keeper_parts *parts = &self->parts;
    if (self->has_served && (!self->privacy || !parts->identity.home->has_other_rules))
        log_retention_tend(&self->retention, parts->identity.home, parts->log,
                           policy_get_settings(parts->rules.policy)->log_keep);
}

static void on_tick(uv_timer_t *handle) {
    keeper *self = handle->data;
    keeper_parts *parts = &self->parts;
    bool saves = ++self->ticks % TICKS_PER_SYNC == 0;
    health_flush_log(&parts->health, saves);
    if (saves)
        save_last_use(parts);
    reloader_tend(parts->reloader);
    health_note_guard(&parts->health, parts->guarded.excess);
    if (questions_tend(&parts->desk))
        reloader_publish(parts->reloader);
    ssh_agent_tend(&parts->ssh);
    oauth_lock_tend(&parts->lock);
    subscribers_tend(&parts->subscribers);
    remove_old_sessions(self);
    if (self->drain_ends && (clock_steady() >= self->drain_ends || !supervisor_has_workers(&parts->workers)))
        stop(self, STATUS_OK);
    else if (!self->drain_ends && supervisor_tend(&parts->workers))
        terminal_notice("%s", status_message());
}

static void on_signal(uv_signal_t *handle, int number) {
    keeper *self = handle->data;
    if (number != SIGTERM || self->privacy || self->drain_ends) {
        stop(self, STATUS_OK);
        return;
    }
    self->drain_ends = clock_steady() + policy_get_settings(self->parts.rules.policy)->drain_timeout;
    supervisor_tell_all(&self->parts.workers, MESSAGE_DRAIN, NULL, -1);
}

static void on_lifeline_cut(uv_poll_t *handle, int result, int events) {
    (void)result, (void)events;
    uv_poll_stop(handle);
    stop(handle->data, STATUS_OK);
}

static void begin_serving(keeper *self) {
    const proxy_identity *identity = &self->parts.identity;
    OWNED(json_decref) json_t *about = identity_to_json(identity);
    json_object_set_new(about, "session", json_string(identity->session));
    json_object_set_new(about, "control", json_from_slice(slice_of(control_path(self->parts.control))));
    json_object_set_new(about, "started", json_integer(clock_wall()));
    if (registry_announce(&self->registration, about))
        terminal_notice("%s; other commands will not find this proxy", status_message());
    notifier_start(&self->notifier, &self->parts.children, identity->home, identity->session);
    self->has_served = true;
    if (self->privacy && self->privacy->on_serving && self->privacy->on_serving(self->privacy->serving))
        stop(self, STATUS_OK);
    for (size_t i = 0; i < identity->listeners->count && !self->privacy; i++)
        terminal_notice("listening on %s", identity->listeners->items[i].name);
    remove_old_sessions(self); // last, so that a run's command does not wait for it
}

static void on_applied(void *parts, bool is_first_time) {
    keeper *self = keeper_of(parts);
    if (!self->privacy) // the terminal is the command's
        reloader_announce(self->parts.reloader);
    if (is_first_time)
        begin_serving(self);
}

static void on_drained(void *parts) {
    if (keeper_of(parts)->drain_ends)
        stop(keeper_of(parts), STATUS_OK);
}

static void on_worker_gone(void *parts, uint64_t serial) {
    keeper *self = keeper_of(parts);
    const supervisor *workers = &self->parts.workers;
    questions_withdraw_all(&self->parts.desk, serial);
    oauth_lock_abandon(&self->parts.lock, serial);
    if (workers->is_stopping && !supervisor_has_workers(workers))
        uv_stop(&self->loop);
    else if (!workers->is_ready)
        stop(self, STATUS_SYSTEM);
}

static status open_listeners(keeper_parts *self, const keeper_options *options) {
    if (options->privacy && !options->listen_count)
        return STATUS_OK;
    const policy_settings *chosen = policy_get_settings(self->rules.policy);
    const char *const *names = options->listen_count ? options->listen : chosen->listen;
    size_t count = options->listen_count ? options->listen_count : chosen->listen_count;
    if (count > LISTENERS_MAX)
        return failure(STATUS_INVALID, "stile can listen on at most %d addresses", LISTENERS_MAX);
    do {
        const char *name = count ? names[self->listeners.count] : DEFAULT_LISTEN;
        if (slice_starts_with(slice_of(name), SLICE("tls:")) && !buffer_length(&self->rules.certificate))
            return failure(STATUS_INVALID, "%s needs a `certificate FILE` line in the rules", name);
        TRY(listening_open(name, self->secrets.clients.count > 0,
                           &self->listeners.items[self->listeners.count]));
    } while (++self->listeners.count < count);
    return STATUS_OK;
}

static status start_handles(keeper *self) {
    static const int stopping[COUNT(self->signals)] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    // With these ignored, a closed pipe or a file size limit shows as a failed write.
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
    return child_watcher_start(&self->parts.children, &self->loop);
}

static status start_workers(keeper_parts *parts) {
    supervisor *workers = &parts->workers;
    workers->handler = (supervisor_handler){keeper_parts_brief,
                                            keeper_parts_pack_settings,
                                            worker_request_handle,
                                            on_applied,
                                            on_drained,
                                            on_worker_gone,
                                            parts};
    TRY(counters_make(&workers->counters));
    // A private proxy has one worker, since the stub resolver's table of names is not shared between workers.
    workers->slot_count = parts->identity.is_private ? 1 : policy_get_settings(parts->rules.policy)->workers;
    return supervisor_tend(workers);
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
    keeper_parts *parts = &self->parts;
    self->privacy = options->privacy;
    self->registration.file = parts->workers.counters = -1;
    TRY(keeper_parts_load(parts, options->home, options->privacy));
    // Signals are handled only from here, after any passphrase prompt, so that what is made next
    // is cleaned up.
    TRY(start_handles(self));
    TRY(open_listeners(parts, options));
    TRY(keeper_parts_connect(parts));
    audit_event(parts->log, "start",
                log_folder_add_origin(options->home, identity_to_json(&parts->identity)));
    reloader_follow_guarded_files(parts->reloader);
    if (parts->guarded.excess[0])
        return failure(STATUS_INVALID, "guard: %s", parts->guarded.excess);
    TRY(audit_flush(parts->log));
    TRY(registry_join(options->home, parts->identity.session, &self->registration));
    TRY(self->privacy ? STATUS_OK : keeper_open_control(self));
    if (self->privacy && self->privacy->ssh_agent && policy_uses_ssh_agent(parts->rules.policy, clock_wall()))
        TRY(keeper_parts_open_ssh_agent(parts, &self->loop, self->privacy));
    TRY(start_workers(parts));
    *out = TAKE(self);
    return STATUS_OK;
}

status keeper_open_control(keeper *self) {
    return keeper_parts_open_control(&self->parts, &self->loop);
}

keeper_facts keeper_get_facts(const keeper *self) {
    const keeper_parts *parts = &self->parts;
    return (keeper_facts){parts->identity.session,
                          parts->listeners.count ? parts->listeners.items[0].name : DEFAULT_LISTEN,
                          vault_view(parts->secrets.vault),
                          &parts->secrets.in_use,
                          &parts->rules,
                          &parts->secrets.logins,
                          parts->ssh.path.text,
                          &parts->guarded};
}

status keeper_record(keeper *self, const char *event, json_t *fields) {
    audit_event(self->parts.log, event, fields);
    return audit_flush(self->parts.log);
}

status keeper_move_in(keeper *self, int namespace_helper) {
    ssh_agent_serve(&self->parts.ssh);
    TRY(inside_sockets_open(&self->parts.inside, namespace_helper, self->parts.rules.policy));
    inside_sockets_follow_pins(&self->parts.inside, &self->parts.secrets.in_use);
    return STATUS_OK;
}

status keeper_publish(keeper *self, published_port port) {
    return inside_sockets_publish(&self->parts.inside, port);
}

status keeper_run(keeper *self) {
    self->lifeline.data = self;
    if (self->privacy && (uv_poll_init(&self->loop, &self->lifeline, self->privacy->lifeline) ||
                          uv_poll_start(&self->lifeline, UV_READABLE, on_lifeline_cut)))
        stop(self, STATUS_SYSTEM);
    uv_run(&self->loop, UV_RUN_DEFAULT);
    ssh_agent_close(&self->parts.ssh); // its last records come before the one that ends the log
    save_last_use(&self->parts);
    self->has_run = true;
    audit_event(self->parts.log, "stop",
                self->privacy ? self->privacy->describe_end(self->privacy->lifeline, self->has_served)
                              : json_object());
    TRY(audit_sync(self->parts.log));
    return self->outcome ? failure(self->outcome, "the worker could not start") : STATUS_OK;
}

static void close_handle(uv_handle_t *handle, void *unused) {
    (void)unused;
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

void keeper_free(keeper *self) {
    // Without a last record, a start that failed would read as a kill.
    if (self->parts.log && !self->has_run) {
        audit_event(self->parts.log, "stop", json_pack("{ss}", "outcome", "not_started"));
        audit_flush_last(self->parts.log);
    }
    keeper_parts_free(&self->parts);
    registry_leave(&self->registration);
    descriptor_close(&self->parts.workers.counters);
    uv_walk(&self->loop, close_handle, NULL);
    uv_run(&self->loop, UV_RUN_DEFAULT);
    uv_loop_close(&self->loop);
    free(self);
}
