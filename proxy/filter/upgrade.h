// The one change of protocol that an inspected connection may make: to WebSocket, whose frames can be read.
#pragma once

#include "proxy/wire/message.h"

// Leaves a request's offer only if it is of WebSocket, and without extensions: compression would hide a value
// from redaction. Any other offer is dropped, and the origin answers as to a plain request.
void upgrade_narrow_offer(http_head *request);
// Whether a 101 response takes up exactly what was offered.
MUST_USE status upgrade_check_acceptance(const http_head *request, const http_head *response);
