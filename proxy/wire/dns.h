// Reads one DNS question and writes its answer (RFC 1035, 4), for the stub resolver.
#pragma once

#include "base/names/host.h"

typedef enum { DNS_NO_ERROR = 0, DNS_SERVER_FAILURE = 2, DNS_NO_SUCH_NAME = 3 } dns_outcome;

enum { DNS_TYPE_TXT = 16, DNS_TYPE_SRV = 33 };

// Points into the packet.
typedef struct {
    slice header, question;
    bool wants_ipv4;
    uint16_t type; // 0 in another class than the internet's
    bool has_name; // false if it asks about something that is no host name
    host name;
} dns_query;

// Fails for a packet that deserves no reply.
MUST_USE status dns_read_query(slice packet, dns_query *out);
// `address` is IPv4, or NULL for an answer with no record.
void dns_write_answer(const dns_query *query, dns_outcome outcome, const ip_address *address, buffer *out);
// With the records that a server gave for the same question, and none of its other sections. With no record
// if `reply` is malformed.
void dns_pass_answer(const dns_query *query, slice reply, buffer *out);
