// The resolver inside `stile run`. It sends no query out: it gives every name a loopback address of its own,
// and the rules are asked when that address is dialled.
#pragma once

#include "base/names/host.h"
#include "base/table.h"
#include "proxy/net/loop.h"

// {0} has not started.
typedef struct {
    task task;
    watch watch;
    table names; // by address
    list by_age;
} stub;

// Takes the UDP socket.
MUST_USE status stub_start(stub *self, loop *owner, int descriptor);
// NULL if no name has this address.
const host *stub_name_at(const stub *self, const ip_address *address);
