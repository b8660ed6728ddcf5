// The stage that takes over a request to a token endpoint. Both messages are held whole, and between them it
// has the refresh lock. Any other request waits here if its access token is being replaced.
#pragma once

#include "proxy/worker/stages/stage.h"

// MESSAGE_LOCK
MUST_USE status stage_oauth_take_reply(worker *owner, unpacker *fields);
