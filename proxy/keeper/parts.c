#include "proxy/keeper/parts.h"

#include "base/os/terminal.h"
#include "proxy/keeper/settings/worker_settings.h"

static void serve_workers(void *workers) {
    supervisor_serve_ahead(workers);
}

// This only spares the workers a stall: the settings bring the same rules.
static void send_rules_ahead(keeper_parts *self) {
    CLEANUP(buffer_free) buffer packed = {0};
    if (worker_settings_pack_rules(&self->rules, &self->secrets.clients, &packed) == STATUS_OK)
        supervisor_send_rules_ahead(&self->workers, buffer_view(&packed));
}

static void on_new_settings(void *context, bool has_new_rules) {
    keeper_parts *self = context;
    if (has_new_rules || self->secrets.clients.count)
        send_rules_ahead(self);
    if (has_new_rules)
        pac_routes_forget(&self->pac);
    inside_sockets_follow_rules(&self->inside, self->rules.policy);
    inside_sockets_follow_pins(&self->inside, &self->secrets.in_use);
    questions_review(&self->desk);
    ssh_clients_review(&self->ssh.clients);
    subscribers_announce(&self->subscribers, json_pack("{ss}", "type", "settings"));
    if (supervisor_send_settings(&self->workers)) {
        terminal_notice("cannot give the worker the new settings: %s", status_message());
        supervisor_kill_all(&self->workers);
    }
}

status keeper_parts_load(keeper_parts *self, const home *where, const keeper_privacy *privacy) {
    self->identity = (proxy_identity){.home = where, .is_private = privacy, .listeners = &self->listeners};
    identity_name_session(&self->identity);
    self->pace = (pacer){.pause = serve_workers, .context = &self->workers};
    self->secrets = (secret_table){.reach = {where, &self->rules}, .privacy = privacy, .pace = &self->pace};
    return reloader_new((reloader_setup){&self->rules, &self->secrets, &self->guarded, &self->listeners,
                                         on_new_settings, self},
                        &self->reloader);
}

status keeper_parts_connect(keeper_parts *self) {
    const char *session = self->identity.session;
    const keeper_privacy *privacy = self->secrets.privacy;
    TRY(reloader_inherit_proxy(self->reloader));
    TRY(audit_open(self->identity.home, session, vault_view(self->secrets.vault)->audit_key, &self->log));
    reloader_use_log(self->reloader, self->log);
    self->workers.children = &self->children;
    self->workers.log = self->log;
    self->health = (proxy_health){.log = self->log, .workers = &self->workers};
    self->inside.workers = &self->workers;
    self->inside.log = self->log;
    self->refresher = (refresher){
        .secrets = &self->secrets, .reloader = self->reloader, .children = &self->children, .log = self->log};
    self->lock = (oauth_lock){.secrets = &self->secrets,
                              .reloader = self->reloader,
                              .workers = &self->workers,
                              .log = self->log,
                              .answers = &self->desk.exceptions};
    self->desk = (question_desk){
        .session = session,
        .rules = &self->rules,
        .secrets = &self->secrets.in_use,
        .clients = &self->secrets.clients,
        .workers = &self->workers,
        .subscribers = &self->subscribers,
        .attendance = {self->identity.home, &self->subscribers, .never_waits = privacy && privacy->is_away},
        .on_own_reply = ssh_clients_take_reply,
        .own_context = &self->ssh.clients};
    self->pac =
        (pac_routes){.reach = self->secrets.reach, .workers = &self->workers, .children = &self->children};
    return STATUS_OK;
}

status keeper_parts_open_control(keeper_parts *self, uv_loop_t *loop) {
    route_context routes = {.identity = &self->identity,
                            .rules = &self->rules,
                            .secrets = &self->secrets.in_use,
                            .last_used = &self->activity.last_used,
                            .desk = &self->desk,
                            .subscribers = &self->subscribers,
                            .reloader = self->reloader,
                            .health = &self->health,
                            .inside = &self->inside};
    return control_open(loop, routes, &self->control);
}

status keeper_parts_open_ssh_agent(keeper_parts *self, uv_loop_t *loop, const keeper_privacy *privacy) {
    self->ssh.clients = (ssh_clients){.owners_socket = privacy->ssh_agent,
                                      .reach = {self->identity.home, privacy->file_rules},
                                      .desk = &self->desk,
                                      .health = &self->health,
                                      .children = &self->children,
                                      .loop = loop};
    return ssh_agent_open(&self->ssh, self->identity.session);
}

status keeper_parts_brief(void *parts, channel *new_worker) {
    const keeper_parts *self = parts;
    TRY(health_tell_new_worker(&self->health, new_worker));
    for (const listening *each = self->listeners.items; each < self->listeners.items + self->listeners.count;
         each++)
        TRY(channel_send_socket(new_worker, each->is_tls ? SOCKET_FOR_TLS : SOCKET_FOR_OWNER,
                                each->descriptor));
    return inside_sockets_give(&self->inside, new_worker);
}

status keeper_parts_pack_settings(void *parts, buffer *out) {
    const keeper_parts *self = parts;
    return worker_settings_pack(&self->rules, &self->secrets, &self->guarded, &self->desk.exceptions, out);
}

void keeper_parts_free(keeper_parts *self) {
    ssh_agent_close(&self->ssh);
    supervisor_reap_all(&self->workers);
    control_close(self->control);
    pac_routes_free(&self->pac);
    questions_free(&self->desk);
    secret_activity_free(&self->activity);
    oauth_lock_release(&self->lock);
    refresh_free(&self->refresher);
    reloader_free(self->reloader);
    guarded_files_free(&self->guarded);
    secret_table_free(&self->secrets);
    rule_files_free(&self->rules);
    inside_sockets_close(&self->inside);
    for (size_t i = 0; i < self->listeners.count; i++)
        listening_close(&self->listeners.items[i]);
    audit_close(self->log);
}
