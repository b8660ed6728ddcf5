// Makes and changes OAuth logins. Both halves have random values until tokens come. A stand-in changes at
// most once: when the first token is a JWT or has a well-known prefix.
#pragma once

#include "vault/secret/kind_oauth.h"

typedef struct {
    const char *name;
    const char *project;      // NULL for the user's own
    const char *token_url;    // NULL for that of the provider that has this name
    const char *const *hosts; // where the access token may go; ends with NULL. With none, the provider's.
} oauth_declaration;

// Adds the login, or gives new pins to one that exists. After a failure `all` is fit only to be freed.
MUST_USE status oauth_declare(secret_list *all, const oauth_declaration *wanted, milliseconds now);
// Removes `item`, and its other half if it has one.
void oauth_remove_with_partner(secret_list *all, secret *item);

// The owner's consent to one login, given ahead. 0 withdraws it.
void oauth_expect_login(const oauth_login *self, milliseconds until);
// Checks the tokens and makes them the values. A new login uses up the consent, and ends the one before.
MUST_USE status oauth_store(const oauth_login *self, const secret_list *all, oauth_tokens given,
                            bool is_login, milliseconds now);
// Declares a login and stores tokens that the owner already has. `out` has their stand-ins. Call
// it within vault_change.
MUST_USE status oauth_install(secret_list *all, const oauth_declaration *wanted, oauth_tokens given,
                              milliseconds now, oauth_login *out);
