// What outbound.c, which decides where a value may go, shares with places.c, which finds those locations in a
// URL or a body.
#pragma once

#include "proxy/filter/inject/outbound.h"

typedef struct {
    const credentials *secrets;
    const authority *to;
    bool secure;
    http_head *request;
    slice method, override, path; // as they came
    outbound_notes *notes;
    refusal *why;
} inject_context;

// A part of a request that could be a secret's place. {0} is one that never is.
typedef struct {
    place_kind kind;
    slice name;
} location;

// The decoded text of one location, being rewritten.
typedef struct {
    location at;
    buffer text; // what will be sent
    buffer rest; // the part without its secrets, as foreign.h reads it
    bool carries_value;
} rewrite;

void rewrite_free(rewrite *self);

// Swaps what may be swapped at `out->at`, and refuses a stand-in that may not.
MUST_USE status inject_context_rewrite(const inject_context *self, slice text, rewrite *out);
// Appends a stretch of the URL that is no secret's place.
MUST_USE status inject_context_clean_url(const inject_context *self, slice text, buffer *out);
// Always STATUS_REFUSED.
MUST_USE status inject_context_refuse_foreign(const inject_context *self, location at,
                                              const secret *claimant);
// The same, if any secret that is not shared is pinned to the host.
MUST_USE status inject_context_refuse_if_claimed(const inject_context *self, location at);
// Whether the secret may go there, on a host that it is pinned to.
bool inject_context_is_place(const secret *item, location at);
