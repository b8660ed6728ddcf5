// Tells which protocol a client speaks from its first bytes.
#pragma once

#include "base/slice.h"

typedef enum {
    PROTOCOL_UNDECIDED, // more bytes are needed
    PROTOCOL_TLS,
    PROTOCOL_HTTP1,
    PROTOCOL_HTTP2,
    PROTOCOL_OTHER,
} protocol;

protocol sniff_protocol(slice input);
