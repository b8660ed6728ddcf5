// The layout of the vault's file, and its encryption. docs/reference/formats.md describes it. No I/O.
#pragma once

#include "vault/secret/secret.h"

enum { VAULT_KEY_SIZE = 32 };

// Points into the bytes that it was read from.
typedef struct {
    slice source;     // the name of the key source
    slice parameters; // what that source needs to find the key
    slice header;     // all that precedes the ciphertext
    slice nonce, ciphertext, tag;
} envelope;

// Needs no key, and finds accidental damage. Nothing in `out` is authentic until envelope_open succeeds.
MUST_USE status envelope_parse(slice file, envelope *out);
// Appends the contents. STATUS_REFUSED if the key is wrong or the file was altered on purpose.
MUST_USE status envelope_open(const envelope *self, const secret_value *key, buffer *out);
// Fills `out`, which is empty, with a whole file.
MUST_USE status envelope_seal(slice source, slice parameters, const secret_value *key, slice contents,
                              buffer *out);
