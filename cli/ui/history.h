// Searches the whole audit log for the page.
#pragma once

#include "base/os/home.h"

// {0} asks for all traffic.
typedef struct {
    slice
        words; // each must be in the record's text, in any case; filter.js has the same test for live records
    slice host, verdict;
    const char *session;
} history_query;

// Appends the latest records that match, one a line, the oldest first. If there are more, a last line says
// {"older":true}.
MUST_USE status history_search(const home *where, const history_query *query, buffer *out);
