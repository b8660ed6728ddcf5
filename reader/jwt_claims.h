// The claims of a JSON Web Token that an agent may see. Only listed claims are shown, because an issuer may
// put anything in a claim, another token included.
#pragma once

#include "vault/secret/secret.h"

#define JWT_PUBLIC_CLAIMS "iss aud sub azp client_id scope scp chatgpt_account_id chatgpt_plan_type"
#define JWT_ACCOUNT_CLAIM "https://api.openai.com/auth" // an object, which may have the same claims

enum { JWT_CLAIM_MAX = 512 };

// Tells whether `token` is a JWT. If so, appends its public claims as members of a JSON object, each after a
// comma and in a fixed order. One that holds a value in `secrets` is left out.
MUST_USE status jwt_claims_read(slice token, const secret_list *secrets, bool *is_jwt, buffer *members);
// The part of jwt_claims_read that checks and unpacks the reader's records.
MUST_USE status jwt_claims_unpack(slice records, const secret_list *secrets, buffer *members);
