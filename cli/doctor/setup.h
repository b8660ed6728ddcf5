// Checks what `stile run` needs: bubblewrap, the rules, the vault with its key, and the CA.
#pragma once

#include "base/os/home.h"
#include "cli/doctor/findings.h"

// Makes a vault if there is none. Tells whether opening it takes a passphrase.
void setup_check(const home *where, json_t *findings, bool *has_passphrase);
