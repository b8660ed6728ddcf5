// The callers of the control API who listen for events (docs/reference/formats.md).
#pragma once

#include "base/json.h"
#include "base/list.h"
#include "proxy/channel/traffic.h"

// Belongs to the server that took the call.
typedef struct subscriber {
    list_link link;
    int socket;
    buffer events; // that it has not yet been sent
    bool is_approver, is_person, wants_traffic, is_gone;
    void (*wake)(struct subscriber *self); // it has events, or has gone
} subscriber;

// {0} is empty.
typedef struct {
    list items;
} subscriber_list;

// Each of these takes the reference to `event`.
void subscriber_put(subscriber *self, json_t *event);
void subscribers_announce(subscriber_list *self, json_t *event);

void subscribers_announce_traffic(subscriber_list *self, const char *session, const traffic *record);
// Call it often: it lets go of those who have left.
void subscribers_tend(subscriber_list *self);
// Of those who are still connected at this moment.
size_t subscribers_count_approvers(subscriber_list *self);
// Those of them that ask a person.
size_t subscribers_count_people(const subscriber_list *self);
