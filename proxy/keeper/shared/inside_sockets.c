#include "proxy/keeper/shared/inside_sockets.h"

#include "base/os/terminal.h"
#include "proxy/keeper/shared/listening.h"
#include "run/network/namespace_helper.h"

static bool has_tried(const inside_sockets *self, const endpoint *where) {
    for (size_t i = 0; i < self->count; i++)
        if (endpoint_equal(&self->items[i].address, where))
            return true;
    return false;
}

static status open_inside(inside_sockets *self, socket_role role, endpoint where) {
    if (has_tried(self, &where))
        return STATUS_OK;
    if (self->count == COUNT(self->items))
        return failure(STATUS_TOO_LARGE, "the rules name more than %zu hosts with ports", COUNT(self->items));
    inside_socket *made = &self->items[self->count++];
    *made = (inside_socket){role, where, -1};
    TRY(role == SOCKET_FOR_QUERIES
            ? namespace_helper_open_socket_query(self->namespace_helper, &made->descriptor)
            : namespace_helper_listen(self->namespace_helper, &where,
                                      role == SOCKET_RESOLVER ? SOCK_DGRAM : SOCK_STREAM,
                                      role == SOCKET_TRANSPARENT, &made->descriptor));
    channel *worker = self->workers->slots[0].channel; // a private proxy has only one
    return worker ? channel_send_socket(worker, role, made->descriptor) : STATUS_OK;
}

static ip_address any_address(void) {
    return address_from_bytes(SLICE("\0\0\0\0"));
}

// Each listens at as narrow an address as it can, to leave the same port of 127.0.0.1 to the agent.
static status open_for_target(inside_sockets *self, const target *about) {
    host name;
    if (about->kind == TARGET_ADDRESS && !address_is_loopback(&about->network))
        return STATUS_OK; // there is no route to it inside
    if (about->kind == TARGET_ADDRESS)
        return open_inside(self, SOCKET_TRANSPARENT, (endpoint){about->network, about->port});
    if (about->kind != TARGET_NAME)
        return about->kind == TARGET_RANGE
                   ? STATUS_OK
                   : open_inside(self, SOCKET_TRANSPARENT, (endpoint){any_address(), about->port});
    TRY(host_parse(about->name, &name));
    ip_address address = host_is_localhost(&name) ? address_loopback(true) : inside_address_of(&name, 0);
    return open_inside(self, SOCKET_TRANSPARENT, (endpoint){address, about->port});
}

void inside_sockets_follow_rules(inside_sockets *self, const policy *rules) {
    size_t cursor = 0;
    for (const rule *each = NULL; self->count && (each = policy_next_rule(rules, &cursor));) {
        uint16_t port = each->target.port;
        if (each->action == VERDICT_DENY || !port || port == 80 || port == 443)
            continue;
        status result = open_for_target(self, &each->target);
        if (result)
            terminal_notice("%s; %s is reached only through the proxy", status_message(), each->target.text);
        if (result == STATUS_TOO_LARGE)
            return;
    }
}

void inside_sockets_follow_pins(inside_sockets *self, const secret_list *secrets) {
    for (size_t i = 0; self->count && i < secrets->count; i++) {
        const secret *item = &secrets->items[i];
        for (size_t at = 0; secret_is_for_postgres(item) && at < item->pin_count; at++) {
            const target *pinned = &item->pins[at].target;
            host name;
            // Any other kind of target would take a port of 127.0.0.1 from the agent, with no rule's say-so.
            if (pinned->kind == TARGET_NAME && pinned->port && !host_parse(pinned->name, &name) &&
                !host_is_localhost(&name) && open_for_target(self, pinned))
                terminal_notice("%s; %s is reached only through the proxy", status_message(), pinned->text);
        }
    }
}

status inside_sockets_open(inside_sockets *self, int namespace_helper, const policy *rules) {
    self->namespace_helper = namespace_helper;
    endpoint proxy = {address_loopback(true), INSIDE_PROXY_PORT}, resolver;
    TRY(endpoint_parse(SLICE(STUB_RESOLVER ":53"), &resolver));
    TRY(open_inside(self, SOCKET_FOR_QUERIES, (endpoint){0}));
    TRY(open_inside(self, SOCKET_FOR_INSIDE, proxy));
    TRY(open_inside(self, SOCKET_RESOLVER, resolver));
    TRY(open_inside(self, SOCKET_TRANSPARENT, (endpoint){any_address(), 80}));
    TRY(open_inside(self, SOCKET_TRANSPARENT, (endpoint){any_address(), 443}));
    inside_sockets_follow_rules(self, rules);
    return STATUS_OK;
}

status inside_sockets_publish(inside_sockets *self, published_port port) {
    if (!self->count)
        return failure(STATUS_REFUSED, "this proxy confines no command, so there is no port to publish");
    // The proxy's own ports in the sandbox must not be published: those listeners trust whoever reaches them.
    if (has_tried(self, &(endpoint){address_loopback(true), port.inside}) ||
        has_tried(self, &(endpoint){any_address(), port.inside}))
        return failure(STATUS_INVALID,
                       "port %u inside is stile's own, for the proxy or for a rule; use another",
                       port.inside);
    CLEANUP(listening_close) listening outside = {.descriptor = -1};
    if (listening_open(endpoint_format(&(endpoint){address_loopback(true), port.outside}).text, false,
                       &outside))
        return failure(STATUS_INVALID,
                       "cannot publish port %u: it is in use on this machine, or needs root; use another "
                       "outside, as in %u:%u",
                       port.outside,
                       port.outside < 1024 ? port.outside + 8000 : port.outside % UINT16_MAX + 1,
                       port.inside);
    TRY(namespace_helper_publish(self->namespace_helper, outside.descriptor, port.inside));
    audit_event(self->log, "publish", json_pack("{si si}", "port", port.outside, "inside", port.inside));
    return STATUS_OK;
}

status inside_sockets_give(const inside_sockets *self, channel *new_worker) {
    for (size_t i = 0; i < self->count; i++)
        if (self->items[i].descriptor >= 0)
            TRY(channel_send_socket(new_worker, self->items[i].role, self->items[i].descriptor));
    return STATUS_OK;
}

void inside_sockets_close(inside_sockets *self) {
    for (size_t i = 0; i < self->count; i++)
        descriptor_close(&self->items[i].descriptor);
}
