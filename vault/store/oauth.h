// An OAuth login, which is two secrets. NAME is the access token. NAME_REFRESH is the refresh token, and its
// pin is the token endpoint. Both have random values until tokens come. A stand-in changes at most once:
// when the first token is a JWT or has a well-known prefix.
#pragma once

#include "vault/secret/secret.h"

#define OAUTH_REFRESH_SUFFIX "_REFRESH"

enum { OAUTH_ANSWER_MAX = 16 << 10 };

// Points into a list of secrets.
typedef struct {
    secret *access, *refresh;
} oauth_login;

typedef struct {
    const char *name;
    const char *project;      // NULL for the user's own
    const char *token_url;    // NULL for that of the provider that has this name
    const char *const *hosts; // where the access token may go; ends with NULL. With none, the provider's.
} oauth_declaration;

// Any member may be empty.
typedef struct {
    slice access, refresh;
    uint32_t lifetime; // of the access token, in seconds
    slice answer;      // the rest of the response that brought them, in a form that only the worker reads
} oauth_tokens;

// Adds the login, or gives new pins to one that exists. After a failure `all` is fit only to be freed.
MUST_USE status oauth_declare(secret_list *all, const oauth_declaration *wanted, milliseconds now);
bool oauth_is_refresh(const secret *item);
// The name of the login that a secret belongs to, or else its own.
slice oauth_name_of(const secret *item);
// STATUS_NOT_FOUND unless both halves are there.
MUST_USE status oauth_find(const secret_list *all, slice name, const char *project, oauth_login *out);
// Removes `item`, and its other half if it has one.
void oauth_remove_with_partner(secret_list *all, secret *item);

// The owner's consent to one login, given ahead. 0 withdraws it.
MUST_USE status oauth_expect_login(const oauth_login *self, milliseconds until);
bool oauth_expects_login(const secret *refresh, milliseconds now);
// Checks the tokens and makes them the values. A new login uses up the consent, and ends the one before.
MUST_USE status oauth_store(const oauth_login *self, const secret_list *all, oauth_tokens given,
                            bool is_login, milliseconds now);
// Declares a login and stores tokens that the owner already has. `out` has their stand-ins. Call it within
// vault_change.
MUST_USE status oauth_install(secret_list *all, const oauth_declaration *wanted, oauth_tokens given,
                              milliseconds now, oauth_login *out);

// False if the endpoint gave no lifetime.
bool oauth_has_expired(const secret *access, milliseconds now);
// The answer that came with the tokens, while they are so new that another refresh is needless. Else empty.
slice oauth_recent_answer(const secret *access, milliseconds now, milliseconds *age);
