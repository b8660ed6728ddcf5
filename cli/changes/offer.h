// What `stile run` does about held changes as it ends.
#pragma once

#include "run/store/project_store.h"

// Lists them on standard error. If that is a terminal and they are few, shows them whole and asks whether to
// apply them.
MUST_USE status changes_offer(const home *where, const project_store *store);
