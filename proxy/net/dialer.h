// Connects to the first of several addresses that answers. The families take turns, and an address that is
// slow does not hold up the next (RFC 8305).
#pragma once

#include "proxy/net/resolver.h"
#include "proxy/net/transport.h"

typedef struct {
    task task; // says when to try the next address
    task *owner;
    address_list addresses;
    uint16_t port;
    size_t started;
    transport *attempts[ADDRESSES_MAX];
    int error;
} dialer;

void dialer_start(dialer *self, const address_list *addresses, uint16_t port, task *owner);
// STATUS_WAITING until the owner is woken with a connection, or with none left to try.
MUST_USE status dialer_poll(dialer *self, transport **out, ip_address *reached);
// Safe on {0}.
void dialer_cancel(dialer *self);
