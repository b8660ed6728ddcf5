// Where the key of a vault lives. Each source is a file of its own and a row in key_source.c.
#pragma once

#include "base/os/home.h"
#include "vault/keys/envelope.h"

typedef struct {
    const char *name;      // in STILE_KEY_SOURCE and in the vault's header
    const char *wrong_key; // what to tell the owner when the key does not fit
    // Provides the key of a new vault, and appends what `find` will need. That is stored in the clear.
    status (*make)(const home *where, buffer *parameters, secret_value **key);
    // Never makes a key. `parameters` are not yet authenticated.
    status (*find)(const home *where, slice parameters, secret_value **key);
    // Destroys a key that no vault needs any longer. NULL if it was never stored.
    status (*forget)(const home *where, slice parameters);
} key_source;

extern const key_source key_source_keyring, key_source_passphrase, key_source_file;

// The `make` and `find` of a passphrase, for a vault or a backup as `of` says. With `file` NULL, it is read
// from STILE_PASSPHRASE_FILE or the terminal.
MUST_USE status key_passphrase_make(const char *of, const char *file, buffer *parameters, secret_value **key);
MUST_USE status key_passphrase_find(const char *of, const char *file, slice parameters, secret_value **key);

// NULL if there is none.
const key_source *key_source_named(slice name);
// Calls `make` of the source that STILE_KEY_SOURCE names. The default is the keyring, or a key file where
// there is no keyring.
MUST_USE status key_source_make(const home *where, const key_source **chosen, buffer *parameters,
                                secret_value **key);

// VAULT_KEY_SIZE random bytes.
MUST_USE status key_generate(secret_value **out);
// A key as one line of text, without its line end.
void key_format(const secret_value *key, buffer *out);
// `origin` names where the text came from.
MUST_USE status key_parse(slice text, const char *origin, secret_value **out);
