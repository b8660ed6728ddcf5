// Tells whether a credential header holds anything but the owner's secrets. Each function is given the text
// with the secrets taken out and FOREIGN_GAP, which no header can hold, in the place of each.
#pragma once

#include "base/slice.h"

enum { FOREIGN_GAP = '\0' };

// A header's value. It may be empty, or one secret, after an optional scheme such as "Bearer".
bool foreign_in_value(slice rest);
// These check other places where providers accept a credential, and where a secret is swapped in only if it
// declares the place. The value may well be short and harmless.
bool foreign_in_other_header(slice name, slice rest);
bool foreign_in_parameter(slice name, slice value);
// The same two with more names, for `credentials own`, which holds on hosts that stile knows nothing about.
bool foreign_in_any_header(slice name, slice value);
bool foreign_in_any_parameter(slice name, slice value);
// Gives the name of a cookie that is a session or a token, or nothing.
slice foreign_in_cookies(slice cookies);
// The decoded "user:password" of Basic. Beside a secret, the other half may be a name but not a key.
bool foreign_in_basic(slice rest);
