// All that the worker needs to judge and serve requests, as the keeper read it from files.
#pragma once

#include "base/pack.h"

// Borrows its text.
typedef struct {
    slice rules;          // from policy_pack
    slice exceptions;     // from exceptions_pack
    slice secrets;        // JSON, from secret_list_to_json
    slice guarded;        // the secret parts of files, as guard_new takes them
    slice trusted;        // PEM: roots beyond the system's
    slice hosts;          // the hosts file
    slice dns_servers;    // ADDRESS:PORT, with commas between
    slice ca_certificate; // PEM: when it changes, so must every leaf
    slice certificate;    // PEM, with its key: for tls: listeners
    slice clients; // for each: its name, its token's digest, its rules and its secrets, as by pack_slice
    bool learning; // see policy_extend
} settings;

void settings_pack(const settings *self, buffer *out);
MUST_USE status settings_unpack(slice packed, settings *out);
