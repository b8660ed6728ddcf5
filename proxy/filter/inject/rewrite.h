// Rewrites the text at one location of a request. This is where it is decided whether a value may go there.
#pragma once

#include "proxy/filter/inject/inject_context.h"

// The decoded text of one location, being rewritten.
typedef struct {
    location at;
    buffer text; // what will be sent
    buffer rest; // the part without its secrets, as foreign.h reads it
    bool carries_value;
} rewrite;

void rewrite_free(rewrite *self);

// Swaps what may be swapped at `out->at`, and refuses a stand-in that may not.
MUST_USE status rewrite_location(const inject_context *self, slice text, rewrite *out);
// The same for one field of the head, which is edited in place.
MUST_USE status rewrite_field(const inject_context *self, http_field *field);
// For a part of the head that is no secret's place. Each of its characters must still be valid afterwards.
MUST_USE status rewrite_clean_part(const inject_context *self, slice *part, bool (*is_valid)(char));
// Appends a stretch of the URL that is no secret's place.
MUST_USE status rewrite_clean_url(const inject_context *self, slice text, buffer *out);
// Refuses a credential that is not the owner's, on a host that `claimant` is pinned
// to. Always STATUS_REFUSED.
MUST_USE status rewrite_refuse_foreign(const inject_context *self, location at, const secret *claimant);
// The same, if any secret that is not shared is pinned to the host.
MUST_USE status rewrite_refuse_if_claimed(const inject_context *self, location at);
