// Connections to origins, kept for the next request to the same scheme, host and port.
#pragma once

#include "base/names/host.h"
#include "base/table.h"
#include "proxy/net/tls.h"
#include "proxy/net/transport.h"

// {0} is empty.
typedef struct {
    table entries;
    list unused; // entries that are kept only for their TLS session, the oldest first
} pool;

// The part of a connection that its pool knows.
typedef struct {
    list_link link; // in its entry, while it can take a request
    task *task;     // woken when the entry is retired
} pool_member;

// One scheme, host and port. It lives while a checkout or a connection holds it.
typedef struct pool_entry {
    list_link unused;
    pool *pool; // NULL once retired: then none of its connections takes another request
    char key[sizeof "s" + sizeof(authority_text)];
    size_t holders;
    list available; // connections that can take a request, the latest last
    size_t available_count;
    SSL_SESSION *session;
    // One HTTP/2 connection serves many requests. So while the first request dials, the others wait to learn
    // whether they can share its connection.
    bool speaks_http1, has_first_dialler;
    list waiters;
    bool requires_http1; // the origin has answered some request with HTTP_1_1_REQUIRED
} pool_entry;

MUST_USE status pool_hold_entry(pool *self, const authority *to, bool secure, pool_entry **out);
pool_entry *pool_entry_hold(pool_entry *self);
// Takes NULL.
void pool_entry_release(pool_entry *self);
// Nothing dialled or verified under earlier settings will take another request.
void pool_retire(pool *self);
