// The server's side of SOCKS5 (RFC 1928), for CONNECT with no authentication.
#pragma once

#include "base/host.h"

enum { SOCKS_VERSION = 5 };

typedef enum {
    SOCKS_SUCCEEDED = 0,
    SOCKS_FAILED = 1,
    SOCKS_NOT_ALLOWED = 2,
    SOCKS_HOST_UNREACHABLE = 4,
    SOCKS_CONNECTION_REFUSED = 5,
    SOCKS_COMMAND_NOT_SUPPORTED = 7,
} socks_reply;

// Each reader removes its message from `*input`, or gives STATUS_WAITING until it is whole.
// STATUS_REFUSED is for what is well formed and not supported.
MUST_USE status socks_read_greeting(slice *input);
MUST_USE status socks_read_request(slice *input, authority *to);

void socks_write_method(bool accepted, buffer *out);
void socks_write_reply(socks_reply reply, buffer *out);
