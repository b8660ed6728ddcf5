// The resolver inside `stile run`. It sends no query for an address out: it gives every name a loopback
// address of its own, and the rules are asked when that address is dialled.
#pragma once

#include "base/names/host.h"
#include "base/table.h"
#include "proxy/net/loop.h"
#include "proxy/wire/dns.h"

typedef struct stub stub;

// One query, as it came.
typedef struct {
    slice packet;
    socket_address from;
    socklen_t from_length;
} stub_request;

// True if it has taken the query, and will reply to it.
typedef bool stub_forwarder(stub *self, const dns_query *query, const stub_request *request);

// {0} has not started.
struct stub {
    stub_forwarder *forward;
    size_t forwarded; // that await their replies
    task task;
    watch watch;
    table names; // by address
    list by_age;
};

// Takes the UDP socket.
MUST_USE status stub_start(stub *self, loop *owner, int descriptor, stub_forwarder *forward);
void stub_reply(const stub *self, const stub_request *request, const buffer *reply);
// NULL if no name has this address.
const host *stub_name_at(const stub *self, const ip_address *address);
