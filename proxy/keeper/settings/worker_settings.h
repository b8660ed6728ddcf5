// Gathers all that a worker needs to judge and serve requests, as proxy/channel/settings.h has it.
#pragma once

#include "proxy/keeper/settings/guarded_files.h"
#include "proxy/keeper/settings/secret_table.h"
#include "proxy/policy/exceptions.h"

MUST_USE status worker_settings_pack(const rule_files *rules, const secret_table *secrets,
                                     const guarded_files *guarded, const exception_list *answers,
                                     buffer *out);
// Appends only the policies, as MESSAGE_NEXT_RULES has them.
MUST_USE status worker_settings_pack_rules(const rule_files *rules, const client_table *clients, buffer *out);
