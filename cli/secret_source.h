// The flags of `secret set` that name a source in place of a value.
#pragma once

#include "cli/command.h"
#include "vault/secret/kind_source.h"

#define SECRET_SOURCE_FLAGS                                                                                  \
    {"from-command", "COMMAND", "fetch the value with this when it is needed, and never store it", false},   \
        {"from-keyring", "ATTR=VALUE", "the same, from the keyring's item with these attributes", true}, {   \
        "ttl", "TIME", "how long a fetched value is good; default 10m", false                                \
    }

// *source stays NULL if the flags name none. Otherwise it is the caller's, even after a failure: it is tried
// once, and its value is appended.
MUST_USE status secret_source_read(const invocation *call, secret_source **source, buffer *value);
