// Applies the guard to one request: finds what is guarded, in any encoding, and blanks it or refuses.
#pragma once

#include "proxy/filter/guard/guard.h"
#include "proxy/filter/inject/outbound.h"

#define GUARD_IN_PACK "a git pack"

typedef struct {
    const guard *guard;
    bool masks;            // what is guarded is blanked, and the request goes on
    outbound_notes *notes; // or NULL
    const char *culprit;   // the name of the last thing guarded that was found
    size_t edits;
    const secret *value; // the last of the vault's that was found
    const char *archive; // what one of those two was found in, such as "a zip file"; or NULL
} guard_scanner;

// Each of these fails with STATUS_REFUSED at something guarded, unless the guard scanner masks.

// Edits a stretch of a body in place. It also replaces the values that the redactor cannot see.
MUST_USE status guard_scanner_sweep_body(guard_scanner *self, char *text, size_t length);
// For a head or trailers, before any secret is swapped in.
MUST_USE status guard_scanner_sweep_head(guard_scanner *self, http_head *head);

// For a value of the vault's that was found and replaced.
void guard_scanner_note_value(guard_scanner *self, const secret *item);
// Takes over what `inner` found in an archive, and fails whether or not `self` masks.
MUST_USE status guard_scanner_blame_archive(guard_scanner *self, const guard_scanner *inner,
                                            const char *archive);
// Turns a failure of the above, or of reading the body for them, into a refusal.
MUST_USE status guard_scanner_refuse(const guard_scanner *self, status result, refusal *why);

// The name of a secret, a file or a pattern that the host's name gives away, or NULL.
const char *guard_scanner_check_host(const guard *by, const host *name);
// Makes a text safe for the log or the owner to see. Gives the text itself, or a copy in `storage` with
// values and guarded text removed, or on a failure an empty slice.
slice guard_scanner_conceal(const guard *by, slice text, buffer *storage);
