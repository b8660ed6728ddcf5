// An OpenID ID token tells a client whose account it is. With its signature it is also a credential, which
// some services take.
#pragma once

#include "base/buffer.h"

// Appends the token with a signature that proves nothing. Appends nothing unless it has a JWT's three parts.
void id_token_put_unsigned(slice token, buffer *out);
