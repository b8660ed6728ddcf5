// The files in which agents keep a subscription's login. No I/O.
#pragma once

#include "base/json.h"
#include "vault/store/oauth.h"

typedef struct {
    const char *name; // of the login, as conf/providers.txt has it
    const char *program;
    const char *variables; // that would switch the program to API billing
    const char *holder;    // the member that has the tokens, or NULL if they are at the top
    const char *access, *refresh, *expiry;
    const char *harmless; // the other members at the top that an agent may see
} login_format;

// NULL if there is none.
const login_format *login_format_find(slice name);
MUST_USE status login_format_check(slice name);

// The tokens point into `file`. False unless it has both.
bool login_format_read(const login_format *self, const json_t *file, oauth_tokens *out);
// Puts in those tokens that are not empty.
MUST_USE status login_format_update(const login_format *self, json_t *file, oauth_tokens given,
                                    milliseconds now);
// Appends the file as a confined agent gets it: with stand-ins, and with no other credential.
MUST_USE status login_format_disguise(const login_format *self, const json_t *file, const oauth_login *login,
                                      buffer *out);
