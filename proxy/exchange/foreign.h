// Tells whether a credential header holds anything but the owner's secrets. Each function is given the text
// with the secrets taken out and FOREIGN_GAP, which no header can hold, in the place of each.
#pragma once

#include "base/slice.h"

enum { FOREIGN_GAP = '\0' };

// A header's value. It may be empty, or one secret, after an optional scheme such as "Bearer".
bool foreign_in_value(slice rest);
// The decoded "user:password" of Basic. Beside a secret, the other half may be a name but not a key.
bool foreign_in_basic(slice rest);
