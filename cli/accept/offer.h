// What `stile run` does about a .stile.conf as it starts and as it ends.
#pragma once

#include "base/os/home.h"

// With `asks`, shows it and asks, unless the owner has said no to this very change. Otherwise it only says
// that the file does not count. A mistake in the file is reported, and the run goes on without it: an agent
// must not be able to keep runs from starting.
void proposal_offer(const home *where, bool asks);
// For --learn --save: adds the rules that the session needed to the file.
MUST_USE status proposal_save_learned(const home *where, const char *session);
