// What a rule or a pin is about: a name, *.name, an address, a CIDR range or re:PATTERN, with
// an optional port.
#pragma once

#include "base/names/host.h"

typedef enum { TARGET_NAME, TARGET_SUBDOMAINS, TARGET_ADDRESS, TARGET_RANGE, TARGET_PATTERN } target_kind;

// Which mistake is the safe one. A doubt, such as a pattern that meets its match limit, counts as no match
// where a match grants something, and as a match where it restricts.
typedef enum { MATCH_TO_GRANT, MATCH_TO_RESTRICT } match_purpose;

typedef struct {
    target_kind kind;
    char *text;         // the one spelling of the whole target, port included
    slice name;         // NAME and SUBDOMAINS: within `text`, without "*." or the port
    ip_address network; // ADDRESS and RANGE
    unsigned bits;      // ADDRESS and RANGE, as address_is_within counts them
    struct pattern *pattern;
    uint16_t port; // 0 if none was written
} target;

MUST_USE status target_parse(slice text, target *out);
// Compares the host alone.
bool target_has_host(const target *self, const host *candidate, match_purpose purpose);
// False unless the target is an address or a range.
bool target_has_address(const target *self, const ip_address *candidate);
// No port means 80 and 443.
bool target_has_port(const target *self, uint16_t port);
// Compares the host and the port.
bool target_has(const target *self, const authority *candidate, match_purpose purpose);
// Whether it is a wildcard over a public suffix, such as *.com or *.github.io.
bool target_is_broad(const target *self);
// Safe on a zeroed target.
void target_free(target *self);
