// Reads and writes the head of an HTTP/1 message (RFC 9112).
//
// The reader is stricter than the RFC requires. Wherever two programs could disagree about where a message
// ends, it refuses the message.
#pragma once

#include "base/buffer.h"
#include "proxy/wire/message.h"

// Finds the end of a run of lines: a head, or trailers. *scanned starts at 0, and lets the search resume as
// `input` grows. Gives STATUS_WAITING until the empty line is there.
MUST_USE status http1_find_section(slice input, size_t *scanned, slice *section);

// Each of these reads a whole section. `out` must be freed whether they succeed or not.
MUST_USE status http1_read_request(slice section, http_head *out);
MUST_USE status http1_read_response(slice section, slice request_method, http_head *out);
MUST_USE status http1_read_trailers(slice section, http_head *out);

typedef enum { HTTP1_NO_BODY, HTTP1_SIZED, HTTP1_CHUNKED, HTTP1_UNTIL_CLOSE } http1_framing;

// How long the origin says that it will keep an idle connection, or UINT32_MAX.
uint64_t http1_keep_alive_seconds(const http_head *response);

// How the body of a head that was read is framed.
http1_framing http1_framing_of(const http_head *head);

// Writes a request or a response. `connection` is the value of its Connection field, or NULL for none.
void http1_write_head(const http_head *head, http1_framing framing, const char *connection, buffer *out);
// Writes the fields, and the empty line after them.
void http1_write_fields(const http_head *head, buffer *out);
