// Decodes a JSON Web Token (RFC 7519). Its signature is not checked.
#pragma once

#include "base/buffer.h"

// Appends the records of READ_JWT.
MUST_USE status jwt_pack_claims(slice token, buffer *out);
