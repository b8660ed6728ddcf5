// All that the worker may ask of the keeper. It may have been taken over, so nothing that it says is trusted.
#pragma once

#include "proxy/channel/channel.h"

// Hands one message to the part that it is for. `parts` is the keeper_parts.
MUST_USE status worker_request_handle(void *parts, channel *from, message *received);
