// The sockets of a private proxy within its command's network namespace.
#pragma once

#include "proxy/channel/inside.h"
#include "proxy/keeper/shared/supervisor.h"
#include "vault/secret/secret.h"

enum { INSIDE_SOCKETS_MAX = 256 };

typedef struct {
    socket_role role;
    endpoint address;
    int descriptor; // -1 if it could not be opened
} inside_socket;

// {0} has none. Its owner sets the first two members.
typedef struct {
    supervisor *workers;
    audit *log;
    int namespace_helper;
    inside_socket items[INSIDE_SOCKETS_MAX];
    size_t count;
} inside_sockets;

// Opens the first ones, through a namespace helper that has joined the namespace. The line to the helper
// stays the caller's.
MUST_USE status inside_sockets_open(inside_sockets *self, int namespace_helper, const policy *rules);
// Listens on each port that the rules name, if there is a namespace to listen in.
void inside_sockets_follow_rules(inside_sockets *self, const policy *rules);
// The same for the hosts of databases' passwords. Their clients ignore the proxy, and with no listener would
// get neither a question nor a cause.
void inside_sockets_follow_pins(inside_sockets *self, const secret_list *secrets);
MUST_USE status inside_sockets_give(const inside_sockets *self, channel *new_worker);
MUST_USE status inside_sockets_publish(inside_sockets *self, published_port port);
void inside_sockets_close(inside_sockets *self);
