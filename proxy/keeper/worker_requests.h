// All that the worker may ask of the keeper. The worker may be compromised, so nothing that it
// says is trusted.
#pragma once

#include "proxy/channel/channel.h"

// Hands one message to the part that it is for. `parts` is the keeper_parts.
MUST_USE status worker_request_handle(void *parts, channel *from, message *received);
