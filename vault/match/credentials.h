// The secrets of one proxy, indexed for the request path.
#pragma once

#include "vault/match/needles.h"
#include "vault/secret/secret.h"

typedef struct credentials credentials;

// Takes the list's contents, whether it succeeds or not.
MUST_USE status credentials_new(secret_list *secrets, credentials **out);
// Whether any secret is pinned to this host and port.
bool credentials_pin(const credentials *self, const authority *to);
bool credentials_are_empty(const credentials *self);
const secret_list *credentials_secrets(const credentials *self);
// NULL if there is no secret of this name.
const secret *credentials_named(const credentials *self, slice name);
// Every spelling of every value, retired ones too. Each needle's owner is its secret.
const needle_set *credentials_values(const credentials *self);
// The stand-ins, owned likewise.
const needle_set *credentials_standins(const credentials *self);
// Whether a header is a place of every secret, as Authorization is.
bool credentials_is_usual_place(slice header);
// Whether a header is one of the secret's places: a usual one, or one that it declares.
bool credentials_is_place(const secret *item, slice header);
// A secret that is pinned to `to`, has this header as a place and is not shared; or NULL.
const secret *credentials_claimant(const credentials *self, const authority *to, slice header);
// A secret that is pinned to `to`, signs requests and is not shared; or NULL.
const secret *credentials_signing_claimant(const credentials *self, const authority *to);

// A place that is not a header.
typedef struct {
    const secret *owner;
    place_kind kind;
    slice name;
} declared_place;

// The next place of this kind among the secrets that are pinned to `to`, or NULL. Start `*cursor` at 0.
const declared_place *credentials_next_place(const credentials *self, const authority *to, place_kind kind,
                                             size_t *cursor);
void credentials_free(credentials *self);
DEFINE_OWNED(credentials, credentials_free)
