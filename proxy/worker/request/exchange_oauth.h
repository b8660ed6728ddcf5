// An exchange with a token endpoint. Both messages are held whole, and between them it has the refresh lock.
#pragma once

#include "proxy/worker/request/exchange_state.h"

// Once the rules allow a request. If it is for a token endpoint, this sets `oauth`, and gives STATUS_WAITING
// until the body is read and judged and the refresh lock has come. Any other request waits here if its access
// token is being replaced.
MUST_USE status exchange_oauth_admit(exchange *self, refusal *why);
// Once the head is prepared: leaves the body in `sent_body`, and sets the next phase.
MUST_USE status exchange_oauth_prepare(exchange *self, refusal *why);
// In place of exchange_relay. It goes on whatever the client or the rules do: the origin may have rotated the
// refresh token already.
MUST_USE status exchange_oauth_relay(exchange *self, refusal *why);
// Gives up the refresh lock. Does nothing for any other exchange.
void exchange_oauth_end(exchange *self);
// MESSAGE_LOCK
MUST_USE status exchange_oauth_take_reply(worker *owner, unpacker *fields);
