// The secrets of one proxy, indexed for the request path.
#pragma once

#include "vault/secret.h"

typedef struct credentials credentials;

// Takes the list's contents, whether it succeeds or not.
MUST_USE status credentials_new(secret_list *secrets, credentials **out);
// Whether any secret is pinned to this host and port.
bool credentials_pin(const credentials *self, const authority *to);
void credentials_free(credentials *self);
DEFINE_OWNED(credentials, credentials_free)
