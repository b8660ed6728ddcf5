// Finds needles in a whole text, as they are and under any mix of percent and JSON escapes, whatever
// stands beside them.
#pragma once

#include "vault/match/needles.h"

// The most bytes that one byte of a needle can take up: \u0041.
enum { SCAN_ESCAPE_MAX = 6 };

typedef struct {
    const needle *needle;
    size_t start, end; // in the text as it was given
} scan_match;

typedef void scan_visitor(void *context, const scan_match *match);

// Visits every match, in no particular order and perhaps more than once. Fails only for want of memory.
MUST_USE status scan_text(const needle_set *needles, slice text, scan_visitor *visit, void *context);
// Visits only the matches that have no escape.
void scan_plain(const needle_set *needles, slice text, scan_visitor *visit, void *context);
// Writes a match's replacement, padded to its length, over `copy`, which has the scanned text's `length`.
void scan_paint(const scan_match *match, char *copy, size_t length);
// Sets *out to `text` if nothing matches, or else to a redacted copy that replaces the contents of `storage`.
MUST_USE status scan_redact(const needle_set *needles, slice text, buffer *storage, slice *out);
