// The canonical request of Signature Version 4: the text that a client and AWS must each arrive at.
#pragma once

#include "base/buffer.h"

typedef struct {
    slice name, value;
} sigv4_field;

typedef struct {
    slice method, target;      // as they are sent; the target has its query
    const sigv4_field *fields; // all that are to be signed, Host too, in the order that they are sent
    size_t field_count;
    slice payload; // the body's hash, or a word such as UNSIGNED-PAYLOAD
} sigv4_request;

// Appends it to `out`, and its list of field names to `names`.
MUST_USE status sigv4_canonical(const sigv4_request *request, bool is_s3, buffer *names, buffer *out);
