// The one query that stile itself sends to GitHub: which repository each node id belongs to.
#pragma once

#include "proxy/policy/action.h"

enum { GITHUB_NODES_MAX = 100 }; // as many as GitHub takes at once

// Borrows its texts.
typedef struct {
    slice repository; // empty if the node is in none
    slice ref;        // if the node is one
    uint32_t number;  // if it is an issue or a pull request
} github_node;

bool github_is_node_id(slice text);
// Appends the request's body. `ids` is an array of strings.
MUST_USE status github_nodes_write_query(const json_t *ids, buffer *out);
// Gives an object from each id to what github_node_of takes. Fails unless GitHub knew every id, with a
// message that quotes nothing of the response.
MUST_USE status github_nodes_read(slice response, const json_t *ids, json_t **out);
github_node github_node_of(const json_t *found);
