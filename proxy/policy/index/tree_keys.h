// Writes ports, ranges and paths as fields for a wildcard tree. Where a rule matches a request, the rule's
// field matches the request's. It may also match where the rule does not.
#pragma once

#include "base/names/address.h"

// 0 stands for any port.
void tree_key_put_port(uint16_t port, buffer *out);
// The addresses that share the first `bits` of this one, as address_is_within counts them.
void tree_key_put_range(const ip_address *network, unsigned bits, buffer *out);
void tree_key_put_address(const ip_address *address, buffer *out);
// These two match if glob_has_path does, for either purpose, with or without final slashes.
void tree_key_put_path_pattern(slice pattern, buffer *out);
void tree_key_put_path(slice path, buffer *out);
// These two match if glob_has_text does, for either purpose.
void tree_key_put_name_pattern(slice pattern, buffer *out);
void tree_key_put_name(slice name, buffer *out);
