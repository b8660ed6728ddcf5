// Says what each session of the log was and what it did. docs/guide/log.md describes the members.
// For one session's records, use log_reader_open_session, and for its hosts and refusals, tally_session.
#pragma once

#include "base/json.h"
#include "base/os/home.h"

// {0} asks for every run.
typedef struct {
    bool with_serve;     // also the sessions of `stile serve`
    bool only_project;   // only those of the project of `where`
    milliseconds since;  // only those that were running at this time or later
    const char *session; // only the one with this id, unless NULL
    size_t most;         // only the latest so many, unless 0
} sessions_query;

// Gives an array of objects, the oldest first. It adds up the records only of the sessions that it gives.
MUST_USE status sessions_list(const home *where, const sessions_query *query, json_t **out);
