// What all of a worker's connections share.
#pragma once

#include <stdatomic.h>

#include "proxy/worker/shared/certificates.h"
#include "proxy/worker/shared/memory_queue.h"
#include "proxy/worker/shared/pool.h"
#include "proxy/worker/shared/reporter.h"
#include "proxy/worker/shared/snapshot.h"
#include "proxy/worker/shared/stub.h"

#include "proxy/channel/counters.h"
#include "proxy/channel/listeners.h"
#include "proxy/filter/postgres/scram_keys.h"
#include "proxy/net/relay.h"
#include "proxy/net/resolver.h"

typedef struct worker {
    loop loop;
    channel *keeper;
    snapshot *snapshot; // NULL until the first settings come, and nothing is accepted before
    policy_store policies;
    task expiry; // runs when a rule's time is up

    list listeners;
    endpoint own_addresses[LISTENERS_MAX]; // of those that are on the host
    size_t own_address_count;
    uid_t owner;
    int socket_query, inside_socket_query; // see net/peer.h
    stub stub;
    size_t client_count, client_limit;

    list accesses;
    uint64_t access_count;
    memory_queue large_holds;
    unsigned window_count; // requests that may get a response in br or zstd
    table held;            // the accesses that wait for an answer, by id
    list oauth_exchanges;
    list route_searches;
    struct {
        json_t *known; // see inquiry/node_lookup.c
        milliseconds known_since, allowance_spent_until;
    } nodes;
    SSL_CTX *listener_tls;           // NULL without a `certificate` line
    milliseconds wrong_tokens_until; // see client_token.c
    task drain;
    task give_up; // runs if OpenSSL is damaged
    bool draining, has_siblings;
    bool guard_is_full;        // as the keeper last said
    milliseconds last_arrival; // of a connection or request that was judged
    counters *counters;
    size_t slot;
    reporter reporter;

    resolver *resolver;
    certificates certificates;
    pool pool;
    pipe_pool pipes;
    scram_cache scram_cache;
} worker;

static inline void worker_count_clients(worker *self, int change) {
    self->client_count += (size_t)change;
    atomic_store_explicit(&counters_get_totals(self->counters)->connections[self->slot], self->client_count,
                          memory_order_relaxed);
}
