// Shows a text in each way that it can be read: as it is, through escapes, and with base64 or hex decoded.
//
// A visitor may edit what it is shown, keeping its length. The edit is then encoded back into the text.
#pragma once

#include "base/buffer.h"

// The fewest digits that are decoded: 12 bytes in hex. Also the narrowest that lines may be broken to.
enum { DECODINGS_RUN_MIN = 24 };

typedef struct {
    char *data;
    size_t length;
    bool is_decoded, is_from_hex;
    bool has_escapes; // and will be shown without them too
} reading;

typedef struct {
    status (*visit)(void *context, reading shown);
    void *context;
    const size_t *edits; // which the visitor must raise when it edits
} reader;

MUST_USE status decodings_visit(const reader *self, reading text);

// Base64's two alphabets, which also hold hex and most keys.
bool decodings_is_digit(char c);
