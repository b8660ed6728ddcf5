// AWS Signature Version 4, with HMAC-SHA-256. No I/O and no clock.
#pragma once

#include "proxy/filter/aws/sigv4_canonical.h"

#define SIGV4_ALGORITHM "AWS4-HMAC-SHA256"
#define SIGV4_SCOPE_END "aws4_request"

enum { SIGV4_KEY_SIZE = 32, SIGV4_HEX_LENGTH = 64, SIGV4_TIME_LENGTH = 16, SIGV4_WORD_MAX = 64 };

typedef struct {
    slice time; // 20130524T000000Z
    slice region, service;
} sigv4_scope;

// Signs one request, and then the chunks of its body in their order.
typedef struct {
    uint8_t key[SIGV4_KEY_SIZE];
    char time[SIGV4_TIME_LENGTH + 1];
    char scope[2 * SIGV4_WORD_MAX + 32];
    char signature[SIGV4_HEX_LENGTH + 1]; // the latest, on which the next depends
    bool is_s3;
} sigv4;

// STATUS_INVALID if the scope is malformed.
MUST_USE status sigv4_begin(sigv4 *self, slice secret_key, const sigv4_scope *within);
// Appends the value of the request's Authorization field.
MUST_USE status sigv4_sign_request(sigv4 *self, slice key_id, const sigv4_request *request, buffer *out);
MUST_USE status sigv4_sign_chunk(sigv4 *self, slice data);
// `lines` has "name:value\n" for each trailer.
MUST_USE status sigv4_sign_trailers(sigv4 *self, slice lines);
void sigv4_wipe(sigv4 *self);
