// What makes a proxy one command's own, as that of `stile run` is.
#pragma once

#include "vault/secret/secret.h"

struct rule_files;

typedef struct {
    const char *const *allowed; // see policy_extend
    bool learning;
    // Edits the project's secrets, each time that they or the rules are loaded.
    status (*choose_secrets)(void *context, const struct rule_files *rules, secret_list *secrets);
    void *choosing;
    int lifeline;                        // the keeper stops when this becomes readable
    status (*on_serving)(void *context); // may be NULL
    void *serving;
    bool keeps_logins;     // the command sees a copy of each `login` file
    const char *agent;     // the preset of the agent that the command is, or NULL
    const char *ssh_agent; // the socket of the owner's, to be filtered if the rules call for it; or NULL
    const struct rule_files *file_rules; // that its files were planned by, with the paths of its flags
    bool is_away;                        // nothing waits for an answer
    json_t *(*describe_end)(int lifeline, bool has_served); // gives the members of the `stop` record
} keeper_privacy;
