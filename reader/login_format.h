// The files in which agents keep a subscription's login. No I/O.
#pragma once

#include "base/slice.h"
#include "base/status.h"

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
