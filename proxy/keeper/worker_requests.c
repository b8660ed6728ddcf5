// All that the worker may ask of the keeper. It may have been taken over, so nothing that it says is trusted.
#include "base/os/sealed_file.h"
#include "base/os/terminal.h"
#include "config/system_files.h"
#include "proxy/keeper/state.h"

#define FOUND_NOTICE_GAP MINUTES(10) // for each secret

static status on_applied(keeper *self, unpacker *fields) {
    self->speaker->applied = unpack_number(fields, 8);
    for (size_t i = 0; i < self->slot_count; i++)
        if (self->slots[i].process && self->slots[i].applied != self->generation)
            return STATUS_OK;
    keeper_note_applied(self);
    return STATUS_OK;
}

static status on_drained(keeper *self, unpacker *fields) {
    (void)fields;
    self->speaker->is_drained = true;
    for (size_t i = 0; i < self->slot_count; i++)
        if (self->slots[i].process && !self->slots[i].is_drained)
            return STATUS_OK;
    if (self->drain_ends)
        keeper_stop(self, STATUS_OK);
    return STATUS_OK;
}

static status on_want_roots(keeper *self, unpacker *fields) {
    (void)fields;
    CLEANUP(buffer_free) buffer pem = {0};
    if (system_roots(keeper_get_reach(self), &pem))
        terminal_notice("%s; only origins under a `trust` line can be verified", status_message());
    CLEANUP(descriptor_close) int file = -1;
    TRY(sealed_file_make(buffer_view(&pem), &file));
    return channel_send(self->speaker->channel, MESSAGE_ROOTS, NULL, file);
}

static status sign(keeper *self, const host *name, slice public_key, buffer *out) {
    const vault_contents *contents = vault_view(self->vault);
    if (!self->issuer)
        TRY(issuer_new(contents->ca_key, contents->ca_certificate, &self->issuer));
    return issuer_sign(self->issuer, name, public_key, clock_wall(), out);
}

static status on_want_leaf(keeper *self, unpacker *fields) {
    authority to;
    TRY(host_parse(unpack_slice(fields), &to.host));
    to.port = (uint16_t)unpack_number(fields, 2);
    slice public_key = unpack_slice(fields);
    CLEANUP(buffer_free) buffer leaf = {0}, reply = {0};
    // The CA vouches only for a name that the rules let a client reach, and only where it must be inspected.
    if (!fields->failed && questions_would_allow(self, &to, true))
        TRY(sign(self, &to.host, public_key, &leaf));
    pack_slice(&reply, host_view(&to.host));
    pack_slice(&reply, buffer_view(&leaf));
    return channel_send(self->speaker->channel, MESSAGE_LEAF, &reply, -1);
}

static status on_ask(keeper *self, unpacker *fields) {
    approval_request asked;
    TRY(approval_request_unpack(fields, &asked));
    return questions_ask(self, &asked);
}

static status on_want_value(keeper *self, unpacker *fields) {
    return refresh_want(self, unpack_slice(fields));
}

static status on_withdraw(keeper *self, unpacker *fields) {
    questions_withdraw(self, unpack_number(fields, 8));
    return STATUS_OK;
}

// False if there is no room for another name.
static bool note_time(json_t *times, slice name, milliseconds time) {
    json_t *last = json_member_get(times, name);
    if (last)
        return json_integer_set(last, time) == 0;
    return json_object_size(times) < SECRETS_MAX && json_member_set(times, name, json_integer(time));
}

static void note_use(keeper *self, const traffic *record) {
    self->last_used_unsaved |= record->secrets.length > 0;
    for (slice names = record->secrets; names.length;)
        note_time(self->last_used, slice_cut(&names, ','), record->started);
}

// The log has every such request. The agent must not be able to fill the owner's terminal with them.
static bool is_news(keeper *self, slice name) {
    const json_t *last = json_member_get(self->last_found, name);
    return (!last || clock_steady() - json_integer_value(last) >= FOUND_NOTICE_GAP) &&
           note_time(self->last_found, name, clock_steady());
}

static void warn_of_found(keeper *self, const traffic *record) {
    for (slice names = record->found, name; (name = slice_cut(&names, ',')).length;)
        if (is_news(self, name))
            terminal_notice(
                "the agent holds the real value of %.*s, and put it in a request to %.*s; replace that key",
                SLICE_ARGS(name), SLICE_ARGS(record->host));
    for (slice names = record->guarded, name; (name = slice_cut(&names, ',')).length;)
        if (is_news(self, name))
            terminal_notice(
                "the agent put something guarded, from %.*s, in a request to %.*s; it was held back",
                SLICE_ARGS(name), SLICE_ARGS(record->host));
}

static status on_stalled(keeper *self, unpacker *fields) {
    host name;
    TRY(host_parse(unpack_slice(fields), &name));
    const char *direction = unpack_number(fields, 1) ? "to" : "from";
    unsigned held = (unsigned)unpack_number(fields, 4);
    if (is_news(self, SLICE("a stalled stream")))
        terminal_notice("holding back the last %u bytes of a stream %s %s until more come, as they could "
                        "start a secret; if the agent hangs, end each message with a line end, or use a "
                        "`tunnel` rule for a host that needs no secret",
                        held, direction, name.text);
    return STATUS_OK;
}

static status on_traffic(keeper *self, unpacker *fields) {
    while (fields->rest.length) {
        traffic record;
        TRY(traffic_unpack(fields, &record));
        audit_traffic(self->audit, &record);
        control_announce_traffic(self->control, &record);
        note_use(self, &record);
        warn_of_found(self, &record);
    }
    keeper_flush_log(self);
    return STATUS_OK;
}

status worker_request_handle(void *context, message *received) {
    static status (*const handlers[MESSAGE_TYPES])(keeper *, unpacker *) = {
        [MESSAGE_APPLIED] = on_applied,
        [MESSAGE_WANT_ROOTS] = on_want_roots,
        [MESSAGE_WANT_VALUE] = on_want_value,
        [MESSAGE_WANT_LEAF] = on_want_leaf,
        [MESSAGE_ASK] = on_ask,
        [MESSAGE_WITHDRAW] = on_withdraw,
        [MESSAGE_TRAFFIC] = on_traffic,
        [MESSAGE_WANT_LOCK] = oauth_lock_on_want,
        [MESSAGE_UNLOCK] = oauth_lock_on_unlock,
        [MESSAGE_WANT_ROUTE] = pac_routes_on_want,
        [MESSAGE_DRAINED] = on_drained,
        [MESSAGE_STALLED] = on_stalled,
    };
    if (!handlers[received->type])
        return failure(STATUS_INVALID, "a type that only the keeper may send");
    worker_slot *from = context;
    from->keeper->speaker = from;
    TRY(handlers[received->type](from->keeper, &received->fields));
    return unpack_is_done(&received->fields) ? STATUS_OK : failure(STATUS_INVALID, "its length is wrong");
}
