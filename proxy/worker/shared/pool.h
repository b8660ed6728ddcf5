// Connections to origins, kept for the next request to the same scheme, host and port.
#pragma once

#include "base/table.h"
#include "proxy/net/tls.h"
#include "proxy/net/transport.h"
#include "proxy/worker/stream/stream.h"

// {0} is empty.
typedef struct {
    table sites;
    list unused; // sites that are kept only for their TLS session, the oldest first
} pool;

// One scheme, host and port. It lives while a claim or a connection holds it.
typedef struct site {
    list_link unused;
    pool *pool; // NULL once retired: then none of its connections takes another request
    char key[sizeof "s" + sizeof(authority_text)];
    size_t holders;
    list available; // connections that can take a request, the latest last
    size_t available_count;
    SSL_SESSION *session;
    // One connection in HTTP/2 serves many requests. So while one is being made, the rest wait to see.
    bool speaks_http1, has_pioneer;
    list waiters;
    bool requires_http1; // it has said so, of some request
} site;

MUST_USE status pool_hold_site(pool *self, const authority *to, bool secure, site **out);
site *site_hold(site *self);
// Takes NULL.
void site_release(site *self);
// Nothing dialled or verified under earlier settings will take another request.
void pool_retire(pool *self);
