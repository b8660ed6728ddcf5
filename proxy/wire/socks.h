// SOCKS5 (RFC 1928) for CONNECT, with no authentication or with a password (RFC 1929).
#pragma once

#include "base/names/host.h"

enum { SOCKS_VERSION = 5 };

typedef enum {
    SOCKS_SUCCEEDED = 0,
    SOCKS_FAILED = 1,
    SOCKS_NOT_ALLOWED = 2,
    SOCKS_HOST_UNREACHABLE = 4,
    SOCKS_CONNECTION_REFUSED = 5,
    SOCKS_COMMAND_NOT_SUPPORTED = 7,
} socks_reply;

typedef enum { SOCKS_NO_LOGIN = 0, SOCKS_PASSWORD = 2, SOCKS_NO_METHOD = 0xff } socks_method;

// Each reader removes its message from `*input`, or gives STATUS_WAITING until it is whole.
// STATUS_REFUSED is for what is well formed and not supported.
MUST_USE status socks_read_greeting(slice *input, slice *methods);
MUST_USE status socks_read_login(slice *input, slice *user, slice *password);
MUST_USE status socks_read_request(slice *input, authority *to);

void socks_write_method(socks_method chosen, buffer *out);
void socks_write_login_result(bool accepted, buffer *out);
void socks_write_reply(socks_reply reply, buffer *out);

// The client's side, towards a parent proxy. STATUS_REFUSED is for a no.
void socks_write_greeting(bool has_login, buffer *out);
MUST_USE status socks_write_login(slice user, slice password, buffer *out);
void socks_write_request(const authority *to, buffer *out);
MUST_USE status socks_read_method(slice *input, socks_method *out);
MUST_USE status socks_read_login_result(slice *input);
MUST_USE status socks_read_reply(slice *input);
