// What a policy holds. Only this folder and its tests include it.
#pragma once

#include "proxy/policy/policy_settings.h"
#include "proxy/policy/rule_index.h"
#include "proxy/policy/rule_line.h"

typedef struct {
    ip_address *items;
    size_t count;
} fixed_addresses;

struct policy {
    policy_settings settings;
    indexed_rule **rules; // in the order written
    size_t rule_count;
    const rule **allowed_names; // those of them that allow one name
    size_t allowed_name_count;
    rule_index index;
    table fixed;        // from a name to its fixed_addresses
    buffer lines;       // as policy_pack gives them
    const char *source; // of the latest line
    unsigned line;
    policy_author author;
    bool in_project;
    bool reads_actions; // some rule has an option about them, or a rate
    bool has_expiry;    // some rule has `until=`
    arena memory;
};

// Applies a line that is not a rule.
MUST_USE status directive_apply(struct policy *self, const line_parts *line, policy_file *named);
