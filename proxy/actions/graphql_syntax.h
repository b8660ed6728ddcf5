// Parses a GraphQL document of operations and fragments (the specification of October 2021). It refuses the
// few spellings on which servers' parsers differ.
#pragma once

#include "base/arena.h"
#include "base/json.h"

enum { GRAPHQL_DEPTH_MAX = 64, GRAPHQL_TOKENS_MAX = 50000 };

typedef enum {
    NODE_OPERATION,
    NODE_FRAGMENT,
    NODE_FIELD,
    NODE_SPREAD,
    NODE_INLINE_FRAGMENT
} graphql_node_kind;

typedef struct graphql_node {
    graphql_node_kind kind;
    slice name; // a field's own and not its alias; an operation's kind; a fragment's
    // A field's arguments, or the defaults of an operation's variables, or NULL. A variable within them is
    // {"$": NAME}, an enum value is a string, and so is a number.
    json_t *values;
    struct graphql_node *children, *next;
} graphql_node;

// {0} is empty. It points into the text.
typedef struct {
    graphql_node *definitions;
    json_t *values; // owns those of the nodes
    arena memory;
} graphql_document;

// A failure's message is a clause that never quotes the text. Free `out` after one too.
MUST_USE status graphql_parse(slice text, graphql_document *out);
void graphql_document_free(graphql_document *self);
