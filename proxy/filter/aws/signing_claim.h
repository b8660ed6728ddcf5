// Reads which AWS keys a request asks to be signed with, and decides whether it may be.
#pragma once

#include "proxy/filter/aws/sigv4.h"
#include "proxy/filter/inject/outbound.h"
#include "vault/secret/kind_signing.h"

#define SIGNING_TOKEN_FIELD "X-Amz-Security-Token"

// Its slices point into the request.
typedef struct {
    const secret *keys[AWS_PART_COUNT]; // the session token may be NULL
    slice region, service;
    slice names; // of the fields that the client signed, with semicolons between
} signing_claim;

// Start from {0}, which is left as it is if the request names no key id of ours.
MUST_USE status signing_claim_read(const credentials *secrets, const authority *to, const http_head *request,
                                   outbound_notes *notes, signing_claim *out, refusal *why);
// Refuses if the owner has since removed one of the keys, or pinned it elsewhere.
MUST_USE status signing_claim_confirm(const signing_claim *self, const credentials *today,
                                      const authority *to, const http_head *request, refusal *why);
// Refuses a request as one that cannot be signed.
MUST_USE status signing_refuse(refusal *why, const char *cause);
