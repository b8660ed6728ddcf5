// A secret whose value is fetched when it is needed, from a command or from the keyring, and is never stored.
//
// `secret.source` has `ttl`, and either `keyring` (attributes) or `command` (words), `program` and `digest`.
// A running proxy's copy also has `fresh_until` or `failed_until`.
#pragma once

#include "vault/secret/secret.h"

enum { SOURCE_PATIENCE_SECONDS = 20 };

// `unsafe` lists folders that a confined agent can write, each with a NUL after it.
MUST_USE status source_from_command(slice line, milliseconds ttl, slice unsafe, json_t **out);
// Adds one ATTRIBUTE=VALUE to *source, which starts as NULL.
MUST_USE status source_add_attribute(slice pair, milliseconds ttl, json_t **source);

// Blocks for up to SOURCE_PATIENCE_SECONDS. No message holds any of what a command printed. `known` has the
// stand-ins to keep out of a command's environment.
MUST_USE status source_fetch(const json_t *source, slice unsafe, const secret_list *known, buffer *value);

// Gives the secret this source, and a random value that is never sent in place of the one that shaped its
// stand-in.
MUST_USE status source_attach(secret *self, json_t *source);

typedef enum { SOURCE_FRESH, SOURCE_STALE, SOURCE_FAILED } source_state;

source_state source_state_of(const secret *self, milliseconds now);
// Notes that the value is fresh, or that the source has failed, until then.
MUST_USE status source_note(secret *self, bool fresh, milliseconds until);
