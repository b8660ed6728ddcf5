// Makes the text that an agent holds in place of a value.
//
// It has the value's well-known prefix, length and kind of alphabet, so that a client's format check passes,
// and tells nothing else. It needs no escaping in a URL, a header or JSON. A JWT gets a JWT.
#pragma once

#include "vault/secret/secret.h"

// The fewest random characters in a stand-in, even if that makes it longer than its value.
enum { STANDIN_RANDOM_LEAST = 16 };

// Gives `self`, which has a value and no stand-in yet, one that is unlike any in
// `others`. Sets `public_length`.
MUST_USE status standin_make(secret *self, const secret_list *others);
// Whether its stand-in has a shape that a client might check: a well-known prefix, or a JWT's.
bool standin_has_shape(const secret *self);
// The secret whose stand-in is somewhere in `text`, or NULL.
const secret *standin_find(const secret_list *secrets, slice text);
