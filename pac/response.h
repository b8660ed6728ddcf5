// Reads what a server sent for a PAC file, and the URLs that lead to one. No I/O.
#pragma once

#include "base/pack.h"

// Its texts point into the bytes that it was unpacked from.
typedef struct {
    bool is_secure;
    const char *host, *port, *target;
} pac_location;

// Appends where `url` leads: secure(1), then the host, the port and the target as texts. With `from`, which
// may be NULL, it may be a path on the same server.
MUST_USE status pac_location_pack(const pac_location *from, slice url, buffer *out);
// Checks it, as it may be a server's choice.
MUST_USE status pac_location_unpack(slice packed, pac_location *out);

enum { PAC_RESPONSE_SCRIPT, PAC_RESPONSE_REDIRECT };

// Appends one of those two as a byte, and then the script or a packed location. `ended_in_order` says that
// the server meant to close.
MUST_USE status pac_response_read(const pac_location *from, slice received, bool ended_in_order, buffer *out);
// The failure of a download, for this cause or for none that is known.
MUST_USE status pac_failure_unfetched(const char *cause);
