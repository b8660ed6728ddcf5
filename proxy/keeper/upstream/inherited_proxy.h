// The parent proxy that stile's own HTTPS_PROXY names, where the rules name none.
#pragma once

#include "base/os/home.h"
#include "proxy/keeper/shared/listening.h"
#include "proxy/policy/policy.h"
#include "vault/secret/secret.h"

// {0} is none.
typedef struct {
    buffer line;          // an `upstream` line
    secret_list password; // in memory only; as a secret, it is redacted from the parent's error pages
} inherited_proxy;

// Finds none if the variable names a stile: a running one, or one at `own` or at the default address.
MUST_USE status inherited_proxy_find(const home *where, const listening_list *own, inherited_proxy *out);
MUST_USE status inherited_proxy_apply(const inherited_proxy *self, policy *rules);
void inherited_proxy_free(inherited_proxy *self);
