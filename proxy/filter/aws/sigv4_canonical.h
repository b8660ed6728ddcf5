// The canonical request of Signature Version 4: the text that a client and AWS must each arrive at.
#pragma once

#include "proxy/filter/aws/sigv4.h"

// Appends it to `out`, and its list of field names to `names`.
MUST_USE status sigv4_canonical(const sigv4_request *request, bool is_s3, buffer *names, buffer *out);
