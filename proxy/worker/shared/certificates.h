// The certificates that inspection needs, which the keeper supplies on request: a leaf to show each client,
// and the roots to check origins against. Nothing is asked for until a connection needs it.
#pragma once

#include "base/table.h"
#include "proxy/channel/channel.h"
#include "proxy/net/loop.h"
#include "proxy/net/tls.h"

// Start from {.keeper = ...}.
typedef struct {
    channel *keeper;
    tls_roles roles;
    table leaves;
    list leaves_by_age;
    size_t failed_allocations; // OpenSSL's, when the roots and leaves were last known to be sound
    buffer trusted;            // PEM, beyond the system's roots
    buffer issuer;             // the CA that signed the leaves
    X509_STORE *roots;
    bool roots_asked;
    list roots_waiters;
} certificates;

// Each of these gives STATUS_WAITING until `woken` is woken. What they give is good until the task returns.
MUST_USE status certificates_find_leaf(certificates *self, const authority *to, milliseconds now, task *woken,
                                       X509 **out);
MUST_USE status certificates_find_roots(certificates *self, task *woken, X509_STORE **out);

// From the keeper.
MUST_USE status certificates_trust(certificates *self, slice pem);
MUST_USE status certificates_note_issuer(certificates *self, slice pem);
MUST_USE status certificates_take_leaf(certificates *self, unpacker *fields);
MUST_USE status certificates_take_roots(certificates *self, int file);
