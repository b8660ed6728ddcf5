// The calls whose answers hand out tokens and signed URLs. No other body is searched for them: it could be a
// file that a stranger has published.
#pragma once

#include "proxy/filter/issued/issuer.h"
#include "proxy/wire/message.h"

typedef enum {
    CALL_NONE,
    CALL_REGISTRY_TOKEN,
    CALL_LFS_BATCH,
    CALL_XET_TOKEN,
    CALL_XET_RECONSTRUCTION,
} issuing_call;

issuing_call issuing_call_recognise(const issuer *from, const issued_store *store);
// Hugging Face also hands out a token in the head of a response about a file.
void issuing_call_read_head(const issuer *from, const http_head *response);
// `body` is the whole of a successful response. It is passed over if it is not JSON.
void issuing_call_read_body(const issuer *from, issuing_call call, slice body);
