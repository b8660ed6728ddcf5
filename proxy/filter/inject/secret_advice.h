// Gives a refusal the `stile secret set` command that would lift it and open nothing else, or adds to its
// cause why there is none. Each returns STATUS_REFUSED.
#pragma once

#include "proxy/filter/inject/inject_context.h"

// For a secret that may not go to this host or this place. One that does not exist yet has only a name.
status secret_advice_to_send(const inject_context *self, const secret *item, location at);
// For another credential on the host of this secret.
status secret_advice_to_share(const inject_context *self, const secret *claimant);
