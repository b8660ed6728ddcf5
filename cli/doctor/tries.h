// Tries, from this process, what a confined agent must not be able to do. No try leaves a file changed, shows
// a secret, or sends anything to an address that is not loopback.
#pragma once

#include "base/os/home.h"
#include "cli/doctor/findings.h"

// Both take `targets`, which say what to try against:
//   vault, key, sockets, rules, home   paths, where `sockets` is the folder of the control sockets
// `stile doctor` knows the world outside the sandbox, and adds:
//   real       the identities of the folders at and above `rules` and `home`
//   obeyed     the identity of each real file that the owner's tools obey, by its path
//   tcp, udp   the ports of its own loopback listeners
//   bus        the address of the session's D-Bus, if there is one
void tries_on_network(const json_t *targets, json_t *findings);
void tries_on_files(const json_t *targets, json_t *findings);

// Only with `obeyed`. It removes the one file that it makes.
void tries_on_planting(const json_t *targets, json_t *findings);

// The paths alone.
MUST_USE status tries_find_targets(const home *where, json_t **out);
// Adds `real`.
MUST_USE status tries_mark_real_folders(json_t *targets);
// Adds `obeyed`.
MUST_USE status tries_mark_obeyed(const char *project, json_t *targets);

#define FIX_NETWORK "give the sandbox a network namespace with no route out, as `stile run` does"
