// Gives a secret its first value, or its next.
#pragma once

#include "vault/secret/secret.h"

enum { RETIRED_MAX = 3 };

// `self` is in `all`. A first value brings a stand-in. A later one keeps it, and retires the value before.
MUST_USE status rotation_set_value(secret *self, const secret_list *all, slice value, milliseconds now);
