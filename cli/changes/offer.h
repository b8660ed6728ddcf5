// What `stile run` does about held changes as it starts and as it ends. `reviews` is for a run under review.
#pragma once

#include "run/store/project_store.h"

// Finishes or reverses what was cut short, and says if changes under review are waiting.
MUST_USE status changes_prepare(const home *where, bool reviews);
// Lists them on standard error. If that is a terminal, and it `may_ask`, asks what to do with them.
MUST_USE status changes_offer(const home *where, const project_store *store, bool reviews, bool may_ask);
