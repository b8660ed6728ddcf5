// Checks what `stile run` needs: bubblewrap, the rules, the vault with its key, and the CA.
#pragma once

#include "cli/boundary.h"
#include "cli/doctor/findings.h"

// Makes a vault if there is none. Tells whether opening it takes a passphrase, and gives as much of
// the boundary as could be loaded.
void setup_check(const home *where, json_t *findings, boundary *in_force, bool *has_passphrase);
