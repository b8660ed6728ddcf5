// Searches the whole audit log for the page.
#pragma once

#include "base/os/home.h"

// {0} asks for all traffic.
typedef struct {
    slice
        words; // each must be in the record's text, in any case; filter.js has the same test for live records
    slice host, verdict;
    const char *session;
    // For one session: its answers and refusals, and what had actions or held a secret's value or something
    // guarded. Of the rest, only one record for each host and set of secrets, and none that is `quiet`.
    bool is_outline;
} history_query;

// Appends the latest records that match, one a line, the oldest first. If there are more, a last line says
// {"older":true}.
MUST_USE status history_search(const home *where, const history_query *query, buffer *out);
