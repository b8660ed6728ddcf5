// One request or response head, whichever HTTP version it came in or leaves in.
//
// A reader takes the fields about one connection out of the list and into members, and a writer makes them
// afresh, so received framing is never forwarded. Trailers are a head that has only fields.
#pragma once

#include "base/arena.h"

enum { HTTP_HEAD_MAX = 128 << 10, HTTP_FIELDS_MAX = 256 };

#define HTTP_NO_LENGTH UINT64_MAX

typedef enum { HTTP_1_0, HTTP_1_1, HTTP_2 } http_version;

typedef struct {
    slice name;     // a token, in the case that it came in
    slice value;    // holds no control character but tab
    bool sensitive; // holds a secret: HTTP/2 must never index it
    bool is_issued; // the credentials in it are ones that a host issued
} http_field;

// Start from HTTP_HEAD_EMPTY. Each slice points into `memory`, or at a constant.
typedef struct {
    arena memory;
    http_version version;

    slice method;
    slice scheme;                           // empty unless the request named one
    slice authority;                        // from the target, if that named one. A writer sends this.
    slice host;                             // the Host field, as it came
    slice path;                             // with its query; empty for CONNECT
    bool path_is_sensitive, path_is_issued; // as a field can be

    unsigned status; // 0 in a request
    slice reason;

    http_field *fields;
    size_t field_count;

    bool has_body;       // data or trailers may follow
    uint64_t length;     // Content-Length or HTTP_NO_LENGTH. A response to HEAD can have one, and no body.
    bool closes;         // the connection ends after this message
    bool ends_at_close;  // only the end of the connection marks the end of the body
    bool takes_trailers; // TE: trailers
    slice upgrade;       // the protocols offered or switched to
    slice keep_alive;    // the parameters of that field
    slice proxy_authorization;
} http_head;

#define HTTP_HEAD_EMPTY ((http_head){.version = HTTP_1_1, .length = HTTP_NO_LENGTH})

// Checks and copies the name and the value.
MUST_USE status http_head_add(http_head *self, slice name, slice value);
// Checks and copies a new value for one of the head's fields.
MUST_USE status http_head_replace(http_head *self, http_field *field, slice value);
// The first field of this name, in any case, or NULL.
http_field *http_head_find(const http_head *self, const char *name);
// Removes every field of this name.
void http_head_remove(http_head *self, const char *name);
// Takes the fields that are about one connection out of the list, and into members.
MUST_USE status http_head_lift_connection_fields(http_head *self);
// Wipes it, and leaves HTTP_HEAD_EMPTY.
void http_head_free(http_head *self);

// Moves the head out, leaving HTTP_HEAD_EMPTY.
http_head http_head_take(http_head *self);

// Whether a response with this status, to a request with this method, can have a body (RFC 9110, 6.4.1).
bool http_response_has_body(slice method, unsigned code);
// Whether `path` may stand as the target of a request to an origin.
bool http_is_path(slice method, slice path);
// Whether each byte may stand in a field value or a reason phrase.
bool http_is_text(slice value);
