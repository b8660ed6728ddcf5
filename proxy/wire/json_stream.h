// Splits JSON of any size into tokens, as it arrives. It takes only the structure of RFC 8259, so that no
// more lenient reader can find another in a text that passes. What is within a string or a number is not
// checked. One value may follow another.
#pragma once

#include "base/slice.h"
#include "base/status.h"

enum { JSON_STREAM_DEPTH_MAX = 1024, JSON_STREAM_TOKEN_MAX = 8 << 10 };

typedef struct {
    enum { TOKEN_OBJECT, TOKEN_ARRAY, TOKEN_END, TOKEN_KEY, TOKEN_STRING, TOKEN_WORD } kind;
    slice text;  // within the input. A string has its quotes.
    bool is_cut; // a string of over JSON_STREAM_TOKEN_MAX bytes, of which this is the start
} json_token;

// {0} is at the start of a text.
typedef struct {
    enum {
        EXPECT_VALUE,
        EXPECT_FIRST_VALUE,
        EXPECT_KEY,
        EXPECT_FIRST_KEY,
        EXPECT_COLON,
        EXPECT_COMMA
    } expects;
    bool is_in_string; // the rest of one that was cut
    size_t measured;   // of a string that has yet to end, after its quote
    size_t depth;
    uint8_t is_object[JSON_STREAM_DEPTH_MAX / 8]; // a bit for each depth
} json_stream;

// Takes the next token from `*input`. With STATUS_WAITING, what is left there is the start of a token: give
// it again, with more after it. A failure's message is a clause that never quotes the text.
MUST_USE status json_stream_next(json_stream *self, slice *input, json_token *out);
// Whether the text could end here.
bool json_stream_is_whole(const json_stream *self);
