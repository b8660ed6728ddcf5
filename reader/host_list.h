// The hosts that another tool's settings allow and deny.
#pragma once

#include "proxy/policy/policy.h"

// What "*.name" means to a tool.
typedef enum {
    WILDCARD_SUBDOMAINS,
    WILDCARD_UNSURE, // perhaps the name itself too
} wildcard_meaning;

typedef struct {
    verdict action;
    bool only_reads;
    bool covers_subdomains; // whatever the pattern
    slice pattern;
    wildcard_meaning wildcard;
} host_list_entry;

typedef struct {
    status (*take)(void *context, const host_list_entry *entry);
    void (*remark)(void *context, const char *text); // on what cannot be carried over
    void *context;
} host_list_handler;

// Tells the format from the contents.
MUST_USE status host_list_read(slice saved, const host_list_handler *handler);
// The part of host_list_read that checks and unpacks the reader's records.
MUST_USE status host_list_unpack(slice records, const host_list_handler *handler);
