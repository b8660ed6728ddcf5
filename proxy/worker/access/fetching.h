// Holds a request while the keeper fetches the values that it may need (vault/sources/source.h).
#pragma once

#include "proxy/worker/access/access.h"

// For an admitted request that will go over TLS. STATUS_WAITING until new settings wake its task.
MUST_USE status fetching_await(const access_state *admitted, refusal *why);
// Refuses if the source of a secret that was swapped in has failed. `used` has commas between the names.
MUST_USE status fetching_check(const snapshot *swapped_under, slice used, refusal *why);
