// Stand-ins for JSON Web Tokens, which clients decode to see when they expire.
#pragma once

#include "base/buffer.h"

bool standin_jwt_suits(slice value);
// Appends a well-formed token that expires in 2100 and is `length` long, or longer if it must be. Its
// signature is random, and it takes nothing from a real token.
void standin_jwt_make(size_t length, buffer *out);
