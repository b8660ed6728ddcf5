// What the files of an exchange share: exchange.c has its phases, and exchange_relay.c moves its two
// messages.
#pragma once

#include "proxy/exchange/inbound.h"
#include "proxy/exchange/outbound.h"
#include "proxy/wire/websocket.h"
#include "proxy/worker/claim.h"
#include "proxy/worker/exchange.h"

typedef struct {
    task task;
    visit visit;
    enum { EXCHANGE_ADMITTING, EXCHANGE_CONNECTING, EXCHANGE_RELAYING } phase;
    stream *client, *origin;
    claim claim;
    snapshot *snapshot; // whose secrets were swapped in, and so must be redacted

    http_head request;
    outbound_notes notes;
    buffer logged_path;
    bool request_ended, hung_up;
    // While the request may yet prove not to have arrived: as much of its body as was sent.
    bool can_resend;
    unsigned tries;
    buffer sent_body;

    coding_set codings;
    body_filter *filter;
    bool filter_has_more;
    bool response_began, response_ended, origin_closes;

    bool upgraded; // both messages are now WebSocket frames
    websocket_reader client_frames;
} exchange;

// Moves what it can in both directions. STATUS_WAITING until there is no more to move.
MUST_USE status exchange_relay(exchange *self, refusal *why);
