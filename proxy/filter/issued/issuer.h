// The request that a response answers, and where the credentials in that response are reported.
#pragma once

#include "base/buffer.h"
#include "proxy/filter/issued/issued.h"

typedef struct {
    const authority *to;
    bool secure;
    slice method, path; // as the client sent them
    bool has_body;
    bool carried_own, carried_issued, carried_strangers; // credentials

    // `is_trusted` is false for what could belong to a stranger's account.
    void (*take)(void *context, const issued_item *item, bool is_trusted);
    void *context;
} issuer;

// Whether what the response issues is the owner's or nobody's. A body could hold a stranger's password.
bool issuer_is_trusted(const issuer *self);

// A URL that a response names, as a client would ask for it.
typedef struct {
    authority to;
    buffer path;
} issued_url;

// False if it is no HTTP URL. It may be relative to the request's.
MUST_USE bool issuer_resolve(const issuer *self, slice written, issued_url *out);
void issued_url_free(issued_url *self);
