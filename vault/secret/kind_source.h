// A secret whose value is fetched when it is needed, from a command or from the keyring, and is never stored.
// vault/sources/source.h does the fetching.
#pragma once

#include "vault/secret/secret.h"

enum { SOURCE_PATIENCE_SECONDS = 20 };

typedef struct {
    secret_details details;
    milliseconds ttl;
    text_list keyring;                      // the keyring item's attributes; empty for a command
    text_list command;                      // its words
    char *program, *digest;                 // the digest is "" for a program of the system's
    milliseconds fresh_until, failed_until; // a running proxy's copy has at most one of these
} secret_source;

extern const secret_kind kind_source;

// NULL if it is not of this kind.
static inline secret_source *source_of(const secret *item) {
    return secret_find_details(item, &kind_source);
}

static inline void source_free(secret_source *self) {
    details_free(&self->details);
}
DEFINE_OWNED(secret_source, source_free)

typedef enum { SOURCE_FRESH, SOURCE_STALE, SOURCE_FAILED } source_state;

// A secret that has no source is always fresh.
source_state source_state_of(const secret *item, milliseconds now);
