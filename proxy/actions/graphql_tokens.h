// The tokens of GraphQL.
#pragma once

#include "base/buffer.h"

typedef struct {
    enum { TOKEN_END, TOKEN_MARK, TOKEN_NAME, TOKEN_NUMBER, TOKEN_STRING, TOKEN_BLOCK_STRING } kind;
    slice text; // a string has its quotes, and a block string has not
} graphql_token;

// Removes the next token, and what is ignored before it. On a failure `rest` starts near the fault.
MUST_USE status graphql_take_token(slice *rest, graphql_token *out);
