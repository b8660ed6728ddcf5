// Reads the server name out of a TLS ClientHello (RFC 8446, 4.1.2), however it is split over records.
#pragma once

#include "base/names/host.h"

enum { CLIENT_HELLO_MAX = 64 << 10 }; // with the headers of its records

// The alert that refuses one: a fatal access_denied (RFC 8446, 6).
#define CLIENT_HELLO_DENIED SLICE("\x15\x03\x03\x00\x02\x02\x31")

// `input` is all that the client has sent. Gives STATUS_WAITING until the whole message is there. If it names
// no server, *named is false.
MUST_USE status client_hello_read(slice input, bool *named, host *name);
