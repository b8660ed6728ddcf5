// The needles that a value gives: itself, and the encodings of it that decoding escapes would not undo.
#pragma once

#include "vault/match/needles.h"

// What fills out a replacement that is shorter than the text it replaces.
enum { SPELLING_PADDING = '*' };

// Adds `value` as it is, as a form sends it, line by line, and in base64 at each alignment in both alphabets.
// Each is replaced by the same spelling of `standin`, cut or padded to the value's length.
MUST_USE status spellings_add(needle_set *needles, slice value, slice standin, size_t public_length,
                              const void *owner);
// Adds the spellings that an OAuth client secret has in Basic: percent-encoded, and then in base64.
MUST_USE status spellings_add_client_secret(needle_set *needles, slice value, slice standin,
                                            const void *owner);
// Rewrites the bits of a base64 character that a needle shares with its neighbour.
void spellings_mend_edge(const needle *found, needle_edge edge, char *character);
