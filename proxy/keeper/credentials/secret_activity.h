// What the traffic shows about the secrets: when each was last used, and what the owner must hear of at once.
#pragma once

#include "base/names/host.h"
#include "base/os/home.h"
#include "base/time_table.h"
#include "proxy/channel/traffic.h"
#include "vault/secret/secret.h"

// {0} has seen nothing.
typedef struct {
    time_table last_used;   // by the secret's name
    time_table last_notice; // by its subject, on the steady clock
    bool is_unsaved;
} secret_activity;

void secret_activity_note_traffic(secret_activity *self, const traffic *record);
// A stream waits because its last `held` bytes could be the start of a secret.
void secret_activity_note_stall(secret_activity *self, const host *name, bool is_upload, unsigned held);
// Keeps the times of use for other commands. If that fails, the log still has each use.
void secret_activity_save(secret_activity *self, const home *where, const secret_list *secrets);
void secret_activity_free(secret_activity *self);
