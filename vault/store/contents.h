// What a vault holds, to and from the JSON that is sealed.
#pragma once

#include "vault/store/vault.h"

// Each of these fills a zeroed `out`, which must be freed even after a failure.
MUST_USE status contents_make(vault_contents *out);
MUST_USE status contents_parse(slice text, vault_contents *out);

MUST_USE status contents_write(const vault_contents *self, buffer *out);
void contents_free(vault_contents *self);
