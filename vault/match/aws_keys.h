// The secrets that make up one AWS identity. Their names differ only in the part, as PROD_AWS_ACCESS_KEY_ID
// and PROD_AWS_SECRET_ACCESS_KEY do.
#pragma once

#include "vault/match/credentials.h"

typedef enum { AWS_KEY_ID, AWS_SECRET_KEY, AWS_SESSION_TOKEN, AWS_PART_COUNT } aws_part;

// Sets `signing` if the name is that of a part.
MUST_USE status aws_keys_mark(secret *item);
// False for NULL, and for a mark that this version does not wholly understand.
bool aws_keys_is(const secret *item, aws_part part);
// A part of the key id's set, or NULL. A project's keys are never mixed with the user's. Appends the name
// that it has or would have.
const secret *aws_keys_find(const credentials *secrets, const secret *key_id, aws_part part, buffer *name);
