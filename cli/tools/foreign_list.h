// Reads the hosts that another tool's settings allow and deny. No I/O.
#pragma once

#include "base/json.h"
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
} foreign_entry;

typedef struct {
    status (*take)(void *context, const foreign_entry *entry);
    void (*remark)(void *context, const char *text); // on what cannot be carried over
    void *context;
} foreign_reader;

// Tells the format from the text, which is as text_file_decode leaves it.
MUST_USE status foreign_list_read(slice text, const foreign_reader *reader);

// One for each family of formats.
MUST_USE status foreign_json_read(slice text, const foreign_reader *reader);
MUST_USE status foreign_toml_read(slice text, const foreign_reader *reader);
