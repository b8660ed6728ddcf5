// The clients that have a token, each with the rules that apply to it.
#pragma once

#include "config/rule_files.h"
#include "vault/store/client_tokens.h"

typedef struct {
    client_name name;
    char *digest;      // of its token
    text_list secrets; // the names of those that it is given
    policy *policy;
} client_table_entry;

// {0} is empty.
typedef struct {
    client_table_entry *items;
    size_t count;
    text_list paths;    // of their rules
    uint64_t stamp;     // of those files, each taken before it was read
    text_list failures; // why each of the others was left out
} client_table;

// A client whose rules have a mistake is reported and left out, so that the mistake cannot delay the
// revocation of another client.
void client_table_load(client_table *self, const home *where, const vault_contents *contents, pacer *pace);
// NULL if there is no such client.
const policy *client_table_find_policy(const client_table *self, const client_name *name);
// As settings.clients. Each gets those of `secrets` that it was given, and the one named `shared`.
MUST_USE status client_table_pack(const client_table *self, const secret_list *secrets, slice shared,
                                  buffer *out);
void client_table_free(client_table *self);
