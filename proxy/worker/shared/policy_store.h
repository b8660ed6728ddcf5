// The worker's parsed rules. Snapshots with the same rules share them. Many rules take long to parse and to
// free, so both are done a little in each turn of the loop.
#pragma once

#include "proxy/channel/channel.h"
#include "proxy/net/loop.h"
#include "proxy/policy/policy.h"

typedef struct {
    task task;
    channel *keeper;
    list kept;
    policy *discarded; // partly freed, or NULL

    // While the next rules are read.
    bool is_reading;
    uint64_t generation;
    buffer file;
    unpacker unread; // the policies of `file` that are not begun
    policy *begun;   // or NULL
    policy_unpacker lines;
} policy_store;

typedef struct {
    policy *policy;
    policy_store *store;
    list_link link;
    size_t users;
    bool is_awaited; // it was read for settings that are yet to come
} stored_policy;

void policy_store_init(policy_store *self, loop *owner, channel *keeper);
// Takes MESSAGE_NEXT_RULES, and replies when they are parsed. It changes nothing that is in force.
MUST_USE status policy_store_read_ahead(policy_store *self, message *received);
// The policy that policy_unpack would give. Whatever was not read ahead is parsed at once.
MUST_USE status policy_store_hold(policy_store *self, slice packed, stored_policy **out);
// Call it once new settings hold their policies. Any others that were read ahead are dropped.
void policy_store_settle(policy_store *self);
// Takes NULL.
void stored_policy_release(stored_policy *self);
