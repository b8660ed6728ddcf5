// A response on its way to the agent: wherever a secret's value appears, the stand-in takes its place.
#pragma once

#include "proxy/filter/redact/body_filter.h"

// Narrows the request's Accept-Encoding to codings that can be read, and tells which those are.
MUST_USE status inbound_negotiate(const credentials *secrets, http_head *request, coding_set *asked);

// Redacts a head of any status, or trailers.
MUST_USE status inbound_redact_head(const credentials *secrets, http_head *head);
