// The open vault, and what this proxy uses of it: the secrets of its project, the clients and the CA.
#pragma once

#include "proxy/keeper/settings/agent_logins.h"
#include "proxy/keeper/settings/client_table.h"
#include "proxy/keeper/shared/privacy.h"
#include "vault/store/certificate.h"

// Its owner sets the first three members, and leaves the rest zero.
typedef struct {
    agent_reach reach;             // with the rules in force
    const keeper_privacy *privacy; // NULL for `serve`
    pacer *pace;                   // while rules are read; what is in use is whole at each pause

    vault *vault;
    secret_list in_use;
    client_table clients;
    agent_logins logins;
    issuer *issuer; // made when it is first needed
} secret_table;

// May ask for a passphrase. It chooses no secrets yet.
MUST_USE status secret_table_open(secret_table *self);
// Chooses the secrets and the clients anew, from the vault as it was last read. `inherited` has the password
// of a parent proxy that is not in the vault, if any. A failure leaves those that were in use.
MUST_USE status secret_table_choose(secret_table *self, const secret_list *inherited);
// Adds the parent proxy's password to those in use, as choosing does.
MUST_USE status secret_table_add_password(secret_table *self, const secret_list *inherited);
// Reads the agents' login files. True if the secrets must be chosen anew.
bool secret_table_follow_logins(secret_table *self);
// The secret in use that has this name and a source, or NULL.
secret *secret_table_find_fetched(const secret_table *self, slice name);
// As issuer_sign.
MUST_USE status secret_table_sign_leaf(secret_table *self, const host *name, slice public_key, buffer *out);
void secret_table_free(secret_table *self);
