// Looks names up with c-ares, and remembers the answers for as long as their TTLs say.
//
// It asks for exactly the name that it is given: a search domain would query names that no rule allowed.
#pragma once

#include "base/names/host.h"
#include "proxy/net/loop.h"

enum { ADDRESSES_MAX = 16 };

// {0} is empty.
typedef struct {
    ip_address items[ADDRESSES_MAX];
    size_t count;
} address_list;

// Drops the address if the list is full.
void address_list_add(address_list *self, const ip_address *address);

// One caller's wait for an answer. Start from {0}.
typedef struct {
    list_link link;
    task *task;
    bool done;
    const char *error; // a constant, if there are no addresses
    address_list addresses;
} lookup;

typedef struct resolver resolver;

// c-ares reads files as it starts, so call this before the sandbox closes.
MUST_USE status resolver_new(loop *owner, resolver **out);
// `servers` is a list of ADDRESS:PORT with commas between. A change forgets all answers.
MUST_USE status resolver_set_servers(resolver *self, slice servers);
// STATUS_WAITING until `woken` is woken with the answer in `wait`. Then call it again.
MUST_USE status resolver_find(resolver *self, const host *name, task *woken, lookup *wait);
// Sends one query of any type, and remembers nothing. `done` gets the server's whole reply, or nothing, and
// may be called at once.
typedef struct {
    resolver *resolver;
    void (*done)(void *context, slice reply);
    void *context;
} record_query;

// `query` must stay in place until then.
void resolver_ask(record_query *query, const host *name, uint16_t type);
void lookup_cancel(lookup *self);
