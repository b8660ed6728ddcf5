// What a vault holds, to and from the JSON that is sealed.
#pragma once

#include "vault/secret/secret.h"

// Belongs to the vault that gave it.
typedef struct {
    secret_list secrets;     // the user's and every project's
    secret_value *ca_key;    // PEM
    char *ca_certificate;    // PEM
    secret_value *audit_key; // 32 bytes
    json_t *notes;           // what a later version recorded and this one need only keep, or NULL
} vault_contents;

// Each of these fills a zeroed `out`, which must be freed even after a failure.
MUST_USE status contents_make(vault_contents *out);
MUST_USE status contents_parse(slice text, vault_contents *out);

MUST_USE status contents_write(const vault_contents *self, buffer *out);
void contents_free(vault_contents *self);
