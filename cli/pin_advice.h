// A pin allows nothing by itself. This tells the owner which pinned hosts the rules still keep out.
#pragma once

#include "base/os/home.h"
#include "vault/secret/secret.h"

// With `may_ask`, asks on a terminal whether to allow them, and otherwise prints the command that would. The
// secret is stored by now, so a failure is only a warning.
void pin_advice_give(const home *where, const secret *stored, bool may_ask);
