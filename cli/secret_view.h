// What the commands show of a secret. Never its value.
#pragma once

#include "vault/secret/secret.h"

// "a.test methods=GET, b.test"
void secret_view_pins(const secret *self, buffer *out);
// One object of a --json listing. NULL if out of memory.
json_t *secret_view_json(const secret *self);
