#include "proxy/keeper/shared/health.h"

#include "base/os/terminal.h"

static void pack_health(const proxy_health *self, buffer *out) {
    pack_number(out, 1, self->log_has_failed);
    pack_number(out, 1, self->guard_is_full);
}

static void tell_workers(const proxy_health *self) {
    CLEANUP(buffer_free) buffer fields = {0};
    pack_health(self, &fields);
    supervisor_tell_all(self->workers, MESSAGE_HEALTH, &fields, -1);
}

status health_tell_new_worker(const proxy_health *self, channel *to) {
    CLEANUP(buffer_free) buffer fields = {0};
    pack_health(self, &fields);
    return channel_send(to, MESSAGE_HEALTH, &fields, -1);
}

void health_flush_log(proxy_health *self, bool to_disk) {
    bool has_failed = (to_disk ? audit_sync(self->log) : audit_flush(self->log)) != STATUS_OK;
    if (self->log_has_failed == has_failed)
        return;
    self->log_has_failed = has_failed;
    if (has_failed)
        terminal_notice("%s; new requests are refused until it can be written", status_message());
    else
        terminal_notice("the audit log can be written again");
    tell_workers(self);
}

void health_note_guard(proxy_health *self, const char *excess) {
    if (self->guard_is_full == (*excess != '\0'))
        return;
    self->guard_is_full = *excess;
    if (self->guard_is_full) {
        terminal_notice("guard: %s, or start stile again. New requests are refused meanwhile", excess);
        audit_event(self->log, "guard_failed", json_pack("{so}", "detail", json_from_text(excess)));
    } else {
        terminal_notice("guard: it is within its limits again");
    }
    tell_workers(self);
}
