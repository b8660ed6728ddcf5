// Stand-ins for JSON Web Tokens, which clients decode to see when they expire and whose they are.
#pragma once

#include "vault/secret/secret.h"

// Appends a well-formed token that expires in 2100 and is as long as `value`, or longer if it must be. Its
// signature is random, and it has the claims of reader/jwt_claims.h. Appends nothing if `value` is no JWT.
MUST_USE status standin_jwt_make(slice value, const secret_list *others, buffer *out);
// Whether two tokens agree in those claims.
MUST_USE status standin_jwt_compare(slice one, slice other, const secret_list *others, bool *are_alike);
