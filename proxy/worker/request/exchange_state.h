// What the files of an exchange share: exchange.c has its phases, exchange_intake.c checks what the client
// sends, exchange_hold.c gathers a body that must be edited, exchange_memory.c keeps that within the budget,
// and exchange_relay.c moves its two messages.
#pragma once

#include "proxy/filter/aws/signing.h"
#include "proxy/filter/inject/outbound.h"
#include "proxy/filter/redact/inbound.h"
#include "proxy/wire/websocket.h"
#include "proxy/worker/origin/checkout.h"
#include "proxy/worker/request/exchange.h"
#include "proxy/worker/request/stall.h"

// An origin that takes few requests on a connection turns the rest of a burst away. By then a request may
// have filled the usual window, its stream's buffer and one more read of the client.
enum { RESEND_MAX = 512 << 10 };

typedef struct {
    task task;
    access_state access;
    enum { EXCHANGE_ADMITTING, EXCHANGE_HOLDING, EXCHANGE_CONNECTING, EXCHANGE_RELAYING } phase;
    stream *client, *origin;
    checkout checkout;
    snapshot *snapshot; // whose secrets were swapped in, and so must be redacted

    http_head request;
    outbound_notes notes;
    buffer logged_path;
    bool request_ended, hung_up;
    // While the request may yet prove not to have arrived: as much of its body as was sent.
    bool can_resend, was_repeated;
    unsigned tries;
    buffer sent_body;

    guard_scanner scanner;
    body_filter *intake;
    stall upload_stall;
    size_t taken; // of the client's bytes, by the last peek
    bool head_taken, is_guarded, intake_has_more;

    bool holds_body;  // set during admission, to have the whole body before any of the request is sent
    buffer held_body; // kept until it has been sent, and while it may have to go again
    size_t held_sent;
    bool edits_body, edits_messages; // a secret has a place in them
    place_kind body_kind;
    signing *signing; // NULL unless the request is to be signed for AWS

    struct oauth_exchange *oauth; // see exchange_oauth.h
    bool has_latest_tokens;

    coding_set codings;
    body_filter *filter;
    stall download_stall;
    size_t burst; // what the origin has sent since it last paused
    bool filter_has_more;
    bool response_began, response_ended, origin_closes;

    memory_holder holder;
    size_t windows_charged, window_reserved; // for its decoders
    bool has_window; // it is one of the few whose response may be in br or zstd, and never waits
    bool has_moved;  // in this run of its task

    bool upgraded; // both messages are now WebSocket frames
    websocket_reader client_frames;
    bool in_text; // a text message is being gathered, to be edited
    buffer unedited, message;
} exchange;

// For the request's head or its trailers, before any secret is swapped in.
MUST_USE status exchange_take_head(exchange *self, http_head *head, refusal *why);
// For a body that was read around the intake.
MUST_USE status exchange_take_whole_body(exchange *self, buffer *body, refusal *why);
// Call once the head is taken, and again after a switch to WebSocket.
MUST_USE status exchange_open_intake(exchange *self, refusal *why);
// As a stream's peek and consume, but the data may be empty, and all of it must be used before the next call.
MUST_USE status exchange_peek_request(exchange *self, stream_event *out, refusal *why);
void exchange_consume_request(exchange *self);
// Call whenever `notes` may have changed: the record borrows from them.
void exchange_publish_notes(exchange *self);

// Answers `Expect: 100-continue` in the origin's place.
MUST_USE status exchange_invite_body(exchange *self);
MUST_USE status exchange_begin_holding(exchange *self, refusal *why);
// STATUS_WAITING until the body is whole and edited.
MUST_USE status exchange_hold(exchange *self, refusal *why);
// Sends the next piece of a held body. False if there is none.
bool exchange_send_held(exchange *self);
void exchange_drop_held(exchange *self);

// Refuses a body or a message of `size` bytes, if that is too many to hold.
MUST_USE status exchange_limit_hold(uint64_t size, refusal *why);
// Lets only a few requests at once ask for a coding that needs a large window, and none while memory is
// short.
MUST_USE status exchange_narrow_codings(exchange *self);
void exchange_give_up_window(exchange *self);
// Call before taking more of either message. STATUS_WAITING until there is memory for what that may hold.
MUST_USE status exchange_await_request_memory(exchange *self);
MUST_USE status exchange_await_response_memory(exchange *self);
// Refuses an exchange that has waited too long for memory, or has kept others waiting.
MUST_USE status exchange_check_memory(const exchange *self, refusal *why);
// Call at the end of each run, and once when all that it held has been freed.
void exchange_note_memory(exchange *self);
void exchange_end_memory(exchange *self);

// Decides, during admission, whether the body or the WebSocket messages must be edited.
void exchange_plan_places(exchange *self);
MUST_USE status exchange_edit_places(exchange *self, refusal *why);
// Takes some of `unedited`, and leaves any frames that are ready in `held_body`.
MUST_USE status exchange_edit_frames(exchange *self, refusal *why);

// Call during admission, before any secret is swapped into the head.
MUST_USE status exchange_plan_signing(exchange *self, refusal *why);
// Call once, when the head and any held body are as they will be sent.
MUST_USE status exchange_sign(exchange *self, refusal *why);
// The way to the origin for each piece of a streamed body, after any edit of it.
MUST_USE status exchange_send_body(exchange *self, slice data, refusal *why);
// Call after the last piece.
MUST_USE status exchange_end_body(exchange *self, refusal *why);

// Moves what it can in both directions. STATUS_WAITING until there is no more to move.
MUST_USE status exchange_relay(exchange *self, refusal *why);
