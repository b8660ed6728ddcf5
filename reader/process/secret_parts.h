// Picks the secret parts out of a file: private keys, and the values in .env and credentials files. What such
// files share with ordinary text (names, armour, public keys, addresses, plain words) is left out.
#pragma once

#include "reader/file_secrets.h"

// Each of these appends parts, with a line end after each. A long secret gives several.
MUST_USE status secret_parts_find(slice text, buffer *out);
// Only those of the private keys, in PEM or OpenPGP armour. What is outside any armour goes to `rest`.
MUST_USE status secret_parts_of_keys(slice text, buffer *out, buffer *rest);
