// A copy of a vault's contents that needs only a passphrase. It is laid out as a vault is.
#pragma once

#include "vault/store/vault.h"

// `passphrase_file` is NULL to ask on the terminal.
MUST_USE status backup_seal(const vault_contents *contents, const char *passphrase_file, buffer *out);
// `out` is zeroed, and must be freed with contents_free even after a failure.
MUST_USE status backup_open(slice file, const char *passphrase_file, vault_contents *out);
