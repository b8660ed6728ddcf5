// Shows a text in each way that it can be read: as it is, through escapes, and with base64 or hex decoded.
//
// A visitor may edit what it is shown, keeping its length. The edit is then encoded back into the text.
#pragma once

#include "base/buffer.h"

// The shortest run of digits that is decoded: 12 bytes in hex. Wrapped lines are joined only if they are at
// least this wide.
enum { DECODINGS_RUN_MIN = 24 };

typedef struct {
    char *data;
    size_t length;
    bool is_decoded, is_from_hex;
    bool has_escapes; // the text is also visited with its escapes decoded
} reading;

typedef struct {
    status (*visit)(void *context, reading shown);
    void *context;
    const size_t *edits; // which the visitor must raise when it edits
} reader;

MUST_USE status decodings_visit(const reader *self, reading text);

// Base64's two alphabets, which also hold hex and most keys.
bool decodings_is_digit(char c);
// Where the next run of DECODINGS_RUN_MIN digits starts, from `at` on; or the text's length.
size_t decodings_find_digits(slice text, size_t at);
size_t decodings_end_of_digits(slice text, size_t at);
// False if a run of digits, taken alone, is sure to give nothing that would be visited.
bool decodings_may_give_text(slice digits);
// A digit, or what starts an escape.
bool decodings_is_in_word(char c);
// Where the word that `at` is in starts, or `at` if that is far. A window that is cut there gives no pattern
// a false edge of a word.
size_t decodings_start_of_word(slice text, size_t at);
