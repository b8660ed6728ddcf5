// Stand-ins for JSON Web Tokens, which clients decode to see when they expire and whose they are.
#pragma once

#include "base/buffer.h"
#include "vault/secret/secret.h"

bool standin_jwt_suits(slice value);
// Appends a well-formed token that expires in 2100 and is as long as `value`, or longer if it must be. Its
// signature is random. It takes only a few well-known claims, and none that holds a value in `others`.
void standin_jwt_make(slice value, const secret_list *others, buffer *out);
// Whether two tokens agree in those claims.
bool standin_jwt_is_alike(slice one, slice other, const secret_list *others);
