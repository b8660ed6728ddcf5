// Holds a request while the keeper fetches the values that it may need (vault/sources/source.h).
#pragma once

#include "proxy/worker/access/access.h"

// For an admitted request. STATUS_WAITING until new settings wake its task.
MUST_USE status fresh_values_await(const access_state *admitted, refusal *why);
// Refuses if the source of any of the secrets that were swapped in has failed. `used` has commas between.
MUST_USE status fresh_values_check(const snapshot *swapped_under, slice used, refusal *why);
