// Cuts a secret into blocks, any one of which gives it away, so that it is found with its ends cut off.
//
// Blocks lie at fixed places and never overlap. If any stretch could match, an agent that knew one could add
// a byte, see whether that is refused, and so learn all the rest.
#pragma once

#include "vault/match/needles.h"

// Adds a needle for each block of `value` past its first `public_length` bytes. It leaves out blocks that
// read like words, and those that are in `known`. A short value has none.
MUST_USE status blocks_add(needle_set *needles, slice value, size_t public_length, slice known,
                           const void *owner);
// Widens a block's match in `text` to where the rest of its value could be. That depends on the value's
// length and on the text, and never on whether more of it matches.
void blocks_widen(const needle *block, slice text, size_t *start, size_t *end);
