// Enforces `limit reads`: asks the owner about a read that carries much data, or that sends a Go proxy to an
// unusual host.
#pragma once

#include "proxy/filter/issued/novelty.h"
#include "proxy/worker/access/access.h"

// {0} at first.
typedef struct {
    bool has_checked_module, has_checked_size;
} reads_progress;

// For an admitted access. `body_size` is what counts of its body, or HTTP_NO_LENGTH if that has no bound.
// STATUS_WAITING while the owner is asked. Does nothing after a yes.
MUST_USE status reads_admit(reads_progress *self, access_state *sender, const http_head *request,
                            uint64_t body_size, refusal *why);
// Those of its client.
known_words reads_get_words(const access_state *sender);
