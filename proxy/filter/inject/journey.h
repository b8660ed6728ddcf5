// What outbound.c, which decides where a value may go, shares with places.c, which finds those spots in a URL
// or a body.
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
} journey;

// A part of a request that could be a secret's place. {0} is one that never is.
typedef struct {
    place_kind kind;
    slice name;
} spot;

// The decoded text of one spot, being rewritten.
typedef struct {
    spot at;
    buffer text; // what will be sent
    buffer rest; // the part without its secrets, as foreign.h reads it
    bool carries_value;
} rewrite;

void rewrite_free(rewrite *self);

// Swaps what may be swapped at `out->at`, and refuses a stand-in that may not.
MUST_USE status journey_rewrite(const journey *self, slice text, rewrite *out);
// Appends a stretch of the URL that is no secret's place.
MUST_USE status journey_clean_url(const journey *self, slice text, buffer *out);
// Always STATUS_REFUSED.
MUST_USE status journey_refuse_foreign(const journey *self, spot at, const secret *claimant);
// The same, if any secret that is not shared is pinned to the host.
MUST_USE status journey_refuse_if_claimed(const journey *self, spot at);
// Whether the secret may go there, on a host that it is pinned to.
bool journey_is_place(const secret *item, spot at);
