// The secret parts of a guarded file: of its private keys, and the values that it sets.
#pragma once

#include "reader/reader.h"
#include "vault/secret/part.h"

enum { SECRET_PART_MIN = 8, SECRET_PART_MAX = 64 };

// Gives an empty buffer the parts, with a line end after each. A long secret gives several. `job` is
// READ_SECRET_PARTS or READ_PROJECT_PARTS.
MUST_USE status file_secrets_read(reader *by, reader_job job, slice saved, buffer *out);
// The part of file_secrets_read that checks the reader's records.
MUST_USE status file_secrets_check(slice parts);
