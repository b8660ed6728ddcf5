// The PAC file for a proxy's rules and pins.
#pragma once

#include "base/buffer.h"
#include "proxy/policy/policy.h"
#include "vault/secret/secret.h"

MUST_USE status pac_file_write(const authority *proxy, bool over_tls, bool only_listed, const policy *rules,
                               const secret_list *secrets, buffer *out);
