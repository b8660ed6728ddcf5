// Asks GitHub which repository each node id belongs to. It is a request of stile's own: judged, sent with the
// client's credential, and logged. The client sees nothing of the response.
#pragma once

#include "proxy/actions/github_nodes.h"
#include "proxy/worker/access/access.h"

typedef struct node_lookup node_lookup;

// False unless a recent look-up for the same client and host found it. *out lasts until the loop next runs.
bool node_lookup_recall(const access_state *asker, slice id, github_node *out);
// Whether the rules let it be sent for this request. `is_answered` says that the owner has allowed the
// request.
bool node_lookup_is_allowed(const access_state *asker, bool is_answered);
// `ids` is an array of strings. Wakes the asker's task when it is done.
MUST_USE status node_lookup_start(const access_state *asker, const http_head *request, bool is_answered,
                                  json_t *ids, node_lookup **out);
// STATUS_WAITING until it is done. Then, unless it failed, gives what github_nodes_read does.
MUST_USE status node_lookup_finish(const node_lookup *self, const json_t **found, refusal *why);
// Takes NULL.
void node_lookup_free(node_lookup *self);
