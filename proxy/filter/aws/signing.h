// A request that the agent signed with stand-in AWS keys is signed again with the real ones.
#pragma once

#include "proxy/filter/inject/outbound.h"

typedef struct signing signing;

// Call before outbound_prepare: it takes the agent's signature and token out of the request. *out is NULL if
// the request is not one to sign. `secrets` and `request` must outlive it.
MUST_USE status signing_begin(const credentials *secrets, const authority *to, http_head *request,
                              outbound_notes *notes, signing **out, refusal *why);
// Whether the signature covers a body whose hash the client did not state.
bool signing_needs_body(const signing *self);
// Refuses if `today`, the secrets now in force, no longer let the keys sign this request.
MUST_USE status signing_confirm(const signing *self, const credentials *today, const authority *to,
                                const http_head *request, refusal *why);
// Call once, after the last change to the head. `body` is NULL unless it is held whole, and then it is hashed
// as it stands, whatever hash the client stated.
MUST_USE status signing_sign(signing *self, http_head *request, const slice *body, outbound_notes *notes,
                             refusal *why);
// Takes some of a streamed body from `*in`, and gives what to send for it, valid until the next call. For a
// body that has no signatures of its own, that is all of `*in`.
MUST_USE status signing_next(signing *self, slice *in, slice *out, refusal *why);
// At the end of the body, gives what was held back; after that, nothing.
MUST_USE status signing_finish(signing *self, slice *out, refusal *why);
// How many bytes of the body it holds.
size_t signing_held(const signing *self);
// Takes NULL.
void signing_free(signing *self);
