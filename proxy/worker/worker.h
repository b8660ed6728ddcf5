// What all of a worker's connections share.
#pragma once

#include "proxy/worker/certificates.h"
#include "proxy/worker/pool.h"
#include "proxy/worker/reporter.h"
#include "proxy/worker/snapshot.h"
#include "proxy/worker/stub.h"

#include "proxy/channel/ledger.h"
#include "proxy/net/relay.h"
#include "proxy/net/resolver.h"

typedef struct worker {
    loop loop;
    channel *keeper;
    snapshot *snapshot; // NULL until the first settings come, and nothing is accepted before
    task expiry;        // runs when a rule's time is up

    list listeners;
    uid_t owner;
    int oracle, inside_oracle; // see net/peer.h
    stub stub;
    size_t client_count, client_limit;

    list visits;
    uint64_t visit_count;
    size_t held_bytes; // of request bodies: see exchange_hold.c
    table held;        // the visits that wait for an answer, by id
    list oauth_exchanges;
    list route_searches;
    SSL_CTX *listener_tls;           // NULL without a `certificate` line
    milliseconds wrong_tokens_until; // see client_token.c
    task drain;
    bool draining;
    milliseconds last_arrival; // of a connection or request that was judged
    ledger *ledger;
    reporter reporter;

    resolver *resolver;
    certificates certificates;
    pool pool;
    pipe_pool pipes;
} worker;
