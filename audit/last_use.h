// When each secret was last swapped in, by any proxy. It is kept beside the log, since writing the vault for
// every use would put it at risk for no gain.
#pragma once

#include "base/os/home.h"
#include "base/time_table.h"
#include "vault/secret/secret.h"

// An object for last_use_of. A missing or damaged file reads as no use. NULL if out of memory.
json_t *last_use_load(const home *where);
// 0 for never.
milliseconds last_use_of(const json_t *uses, const secret *item);
// `by_name` has the time of each use of `secrets` in one session.
MUST_USE status last_use_save(const home *where, const secret_list *secrets, const time_table *by_name);
