// The body of a request to a token endpoint or of its response: a form or a JSON object (RFC 6749, 4 and 5).
// It is always written afresh from what was read, so the next reader cannot find anything else in it.
#pragma once

#include "base/json.h"
#include "proxy/wire/message.h"

// {0} is empty.
typedef struct {
    json_t *fields; // an object
    bool is_form;
} oauth_body;

// Refuses a field that is there twice. The message of a failure quotes nothing.
MUST_USE status oauth_body_parse(const http_head *head, slice text, oauth_body *out);
// Empty unless the field is there, and is text.
slice oauth_body_get(const oauth_body *self, const char *name);
MUST_USE status oauth_body_set(oauth_body *self, const char *name, slice value);
// Also gives `head` the type and the length of what it wrote.
MUST_USE status oauth_body_write(const oauth_body *self, http_head *head, buffer *out);
void oauth_body_free(oauth_body *self);
