// The request that secrets are being swapped into, and the locations in it.
#pragma once

#include "proxy/filter/inject/notes.h"
#include "proxy/filter/refusal.h"
#include "vault/match/credentials.h"

typedef struct {
    const credentials *secrets;
    const authority *to;
    bool secure;
    http_head *request;
    slice method, override, path; // as they came
    outbound_notes *notes;
    refusal *why;
    slice repositories; // that it concerns: see secret_may_go
} inject_context;

// A part of a request that could be a secret's place. {0} is one that never is.
typedef struct {
    place_kind kind;
    slice name;
} location;

// Whether the secret may go there, on a host that it is pinned to.
bool inject_context_is_place(const secret *item, location at);
