// A token endpoint's response, held whole: the tokens that it brings, and what the agent gets in its place.
#pragma once

#include "proxy/filter/oauth/oauth_body.h"
#include "vault/match/credentials.h"
#include "vault/secret/kind_oauth.h"

// Start `head` from HTTP_HEAD_EMPTY, and the rest from zero.
typedef struct {
    http_head head;
    buffer text;
    oauth_body body;
} oauth_response;

// Keeps the status, and those few fields that a client needs and that hold no credential.
MUST_USE status oauth_response_take_head(oauth_response *self, const http_head *received);
// Once `text` is whole. The tokens are valid until the next call. After a failure, none of it may go on.
MUST_USE status oauth_response_read(oauth_response *self, oauth_tokens *out);
// Writes the response, less its tokens, and the request's `asked`, for oauth_response_recall.
MUST_USE status oauth_response_save(const oauth_response *self, json_t *asked, buffer *out);
// In place of reading one: the saved response, if the same thing was asked a moment ago in any proxy.
bool oauth_response_recall(oauth_response *self, const secret *access, const json_t *asked);
// Rewrites `head` and `text` with the login's stand-ins, and without any other token.
MUST_USE status oauth_response_rewrite(oauth_response *self, const oauth_login *login);
// Also gives `head` the length of `text`.
MUST_USE status oauth_response_redact(oauth_response *self, const credentials *secrets);
void oauth_response_free(oauth_response *self);
