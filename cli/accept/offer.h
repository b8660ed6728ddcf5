// What `stile run` does about a .stile.conf that the owner has not accepted.
#pragma once

#include "base/os/home.h"

// With `asks`, shows it and asks, once for each text that it has. Otherwise it only says that the file does
// not count. A mistake in the file is reported, and the run goes on without it: an agent must not be able to
// keep runs from starting.
void proposal_offer(const home *where, bool asks);
