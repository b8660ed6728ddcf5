// The credentials that hosts have issued in this session, each with where it may be sent.
#pragma once

#include "base/fingerprints.h"
#include "base/names/host.h"

typedef enum {
    ISSUED_URL,           // `path`, at `to`, for `method`
    ISSUED_HEADER,        // `value`, in a request for that same URL
    ISSUED_BEARER,        // the token `value`, at `to`, for `method` or with none for any
    ISSUED_COOKIE,        // `name` and `value`, on the host of `to`
    ISSUED_DOMAIN_COOKIE, // the same, on its subdomains too
    ISSUED_REALM,         // the registry `to` takes the tokens that the endpoint `realm` and `path` gives
    ISSUED_REALM_TOKEN,   // the token `value`, which that endpoint gave
} issued_kind;

// Borrows all that it points to.
typedef struct {
    issued_kind kind;
    const authority *to, *realm;
    slice method, path, name, value;
} issued_item;

// One client's view of memory that all clients and workers share.
typedef struct {
    fingerprint_set *items;
    fingerprint_ring *realms;
    uint64_t client;
} issued_store;

void issued_add(const issued_store *self, const issued_item *added);
// For a URL or a header.
bool issued_has(const issued_store *self, const issued_item *wanted);
bool issued_has_bearer(const issued_store *self, const authority *to, slice method, slice token);
bool issued_has_cookie(const issued_store *self, const authority *to, slice name, slice value);
// Whether some registry has named this as the endpoint for its tokens.
bool issued_is_realm(const issued_store *self, const authority *to, slice path);

// Removes the next "name=value" from a Cookie or a Set-Cookie field, and gives its parts. Some clients drop
// the quotes around a value, so this does too.
void issued_take_cookie(slice *field, slice *name, slice *value);
