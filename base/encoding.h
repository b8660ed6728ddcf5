// Base64, hexadecimal, percent-encoding and the shell's quotes. Each function appends to `out`.
#pragma once

#include "base/buffer.h"

typedef enum {
    BASE64_STANDARD, // "+/", padded
    BASE64_URL,      // "-_", not padded
} base64_style;

void base64_encode(slice bytes, base64_style style, buffer *out);
// Takes either alphabet, padded or not. False if `text` is not base64.
MUST_USE bool base64_decode(slice text, buffer *out);
// In either alphabet, or -1.
int base64_digit_value(char c);

void hex_encode(slice bytes, buffer *out);
// Of the bytes' digest.
MUST_USE status hex_encode_sha256(slice data, buffer *out);
MUST_USE bool hex_decode(slice text, buffer *out);

// Escapes all but the unreserved characters of RFC 3986.
void percent_encode(slice bytes, buffer *out);
// A "%" that starts no escape stays as it is.
void percent_decode(slice text, buffer *out);
// The same for a form or a query, where "+" is a space.
void form_decode(slice text, buffer *out);

// As one word of a POSIX shell's command line, quoted only if it must be.
void shell_quote(slice text, buffer *out);
