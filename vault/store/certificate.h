// Makes the CA, and the certificates that it signs for inspected hosts.
#pragma once

#include "base/names/host.h"
#include "vault/secret/issued.h"
#include "vault/secret/secret.h"

// A new CA, both parts as PEM. The certificate is for free().
MUST_USE status certificate_make_ca(secret_value **key, char **certificate);

typedef struct issuer issuer;

MUST_USE status issuer_new(const secret_value *ca_key, const char *ca_certificate, issuer **out);
// Appends a DER certificate for `name`, good from a day before `now` until LEAF_LIFETIME after it.
// `public_key` is a DER SubjectPublicKeyInfo from the worker, and is refused unless it is a P-256 key.
MUST_USE status issuer_sign(issuer *self, const host *name, slice public_key, milliseconds now, buffer *out);
void issuer_free(issuer *self);
DEFINE_OWNED(issuer, issuer_free)
