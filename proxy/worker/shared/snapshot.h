// The rules and secrets as of one moment. Whatever was judged or is being redacted under it
// holds a reference.
#pragma once

#include "base/table.h"
#include "proxy/channel/settings.h"
#include "proxy/filter/guard/guard.h"
#include "proxy/filter/oauth/oauth_request.h"
#include "proxy/net/resolver.h"
#include "proxy/policy/exceptions.h"
#include "proxy/worker/shared/policy_store.h"
#include "vault/match/credentials.h"

typedef struct snapshot snapshot;

typedef struct {
    client_name name;
    char digest[64];
    uint64_t id; // the start of the token's digest, so a new token makes a new client
    snapshot *view;
} known_client;

struct snapshot {
    size_t references;
    const policy *policy;
    stored_policy *stored; // which holds that
    exception_list exceptions;
    credentials *credentials;
    guard *guard;
    const secret **sourced; // those of the secrets whose values are fetched
    size_t sourced_count;
    bool pins_repositories; // some secret does
    oauth_endpoints endpoints;
    table hosts;           // from the hosts file
    known_client *clients; // none within a client's own view
    size_t client_count;
};

// It starts with one reference.
MUST_USE status snapshot_new(const settings *given, policy_store *policies, snapshot **out);
snapshot *snapshot_hold(snapshot *self);
// Takes NULL.
void snapshot_release(snapshot *self);
// Adds the addresses of a host that needs no DNS query. *fixed says that a `resolve` line gave them.
void snapshot_known_addresses(const snapshot *self, const host *name, address_list *out, bool *fixed);
