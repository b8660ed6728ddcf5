// The clients that have a token, kept in the vault's notes. Only a hash of each token is stored.
#pragma once

#include "base/names/client_name.h"
#include "vault/store/vault.h"

enum { CLIENT_TOKENS_MAX = 256 };

// An object that belongs to `contents`, or NULL. Each member is named for a client, and has "digest",
// "secrets" (names) and "created".
json_t *client_tokens_get(const vault_contents *contents);
// Appends the new token to `token`.
MUST_USE status client_tokens_add(vault_contents *contents, const client_name *name, json_t *secrets,
                                  buffer *token);
MUST_USE status client_tokens_remove(vault_contents *contents, const client_name *name);
