// The audit log's format, for its writer and its readers. docs/log.md describes it.
#pragma once

#include "proxy/channel/traffic.h"
#include "vault/secret.h"

enum { AUDIT_VERSION = 1, AUDIT_LINK_SIZE = 16, AUDIT_LINE_MAX = 256 << 10 };

// Appends the members of a traffic record, each after a comma. jansson would cost more than the request did.
void audit_put_traffic(const traffic *record, buffer *out);
const char *audit_traffic_event(const traffic *record);

// Links each record to the one before it: HMAC-SHA-256 of that one's link and of this one's text, cut short.
typedef struct audit_chain audit_chain;

MUST_USE status audit_chain_new(const secret_value *key, audit_chain **out);
// Closes the record that starts at `start` in `out`, with its link and its line end.
MUST_USE status audit_chain_seal(audit_chain *self, buffer *out, size_t start);
// Whether `line`, without its line end, is the record that comes next.
MUST_USE bool audit_chain_check(audit_chain *self, slice line);
void audit_chain_free(audit_chain *self);
DEFINE_OWNED(audit_chain, audit_chain_free)
