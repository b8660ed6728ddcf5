// `credentials own`: finds the credentials in a request that are neither the vault's nor issued by a host.
#pragma once

#include "proxy/filter/issued/issued.h"
#include "proxy/wire/message.h"
#include "vault/match/credentials.h"

typedef struct {
    const credentials *secrets;
    const issued_store *store;
    const authority *to;
    bool drops_cookies; // those that no host set, and whose names are not those of credentials

    bool found_issued;
    // Where the first stranger's credential is, as in "the header X-Api-Key". Empty if there is none.
    char found_at[96];
} stranger_search;

// Call it before any secret is swapped in. `head` is a request or its trailers, and what was issued gets
// marked in it. A part that holds one of the vault's secrets is left to outbound_prepare.
MUST_USE status strangers_find(stranger_search *self, http_head *head);
