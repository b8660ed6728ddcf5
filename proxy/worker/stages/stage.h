// One step of what is done to an inspected request and its response. pipeline.c has the table of them.
//
// Each entry point passes with STATUS_OK, waits with STATUS_WAITING until the request's task is woken, or
// refuses with any other status and `why`. Any entry point may be NULL. `state` is the stage's own, and
// starts as zeros.
#pragma once

#include "proxy/filter/addressing.h"
#include "proxy/filter/inject/notes.h"
#include "proxy/worker/inquiry/inquiry.h"
#include "proxy/worker/stream/stream.h"

// What the stages of one request share.
typedef struct {
    access_state access;
    snapshot *snapshot; // whose secrets are swapped in, and so must be redacted; NULL until all have admitted
    stream *client;
    http_head request;
    outbound_notes notes;
    bool upgraded; // both messages are now WebSocket frames

    inquiry *inquiry; // what it does, or NULL if nothing depends on that
    // The start of the body, read before the request was admitted. It goes through the stages first.
    buffer ahead;
    bool wants_ahead;    // set by a stage that waits for more of that
    bool ahead_is_whole; // the client has sent all of the body
    bool holds_input;    // set by a stage that can take no more from the client for now

    bool holds_body; // set by a stage, to have `body` whole before any of the request is sent
    buffer body;
    // Set by a stage that has read the request's body for itself and has left another in `body`. The response
    // goes to that stage alone, whatever the client or the rules do meanwhile, and it answers the client.
    bool is_taken_over;
    bool needs_no_origin; // with `is_taken_over`: the stage already has the answer, so nothing is dialled
} stage_context;

// A piece of a body on its way through a stage.
typedef struct {
    slice in;      // what the stage has not taken yet
    slice out;     // what it gives, valid until its next call
    bool has_more; // it can give more without taking any
} stage_piece;

// What a stage does to a body that streams in one direction. The first stage on the way sets the pace: it may
// take only some of a piece, and only it is told of a pause. So with `data` it must have `pause` and `end`. A
// later one is called until it has taken all.
typedef struct {
    status (*data)(void *state, stage_context *context, stage_piece *piece, refusal *why);
    // Gives some of the output that the stage has queued, before more input is read. STATUS_WAITING if
    // it has none.
    status (*queued)(void *state, stage_context *context, stage_piece *piece, refusal *why);
    // Called when no more input has come for now. STATUS_WAITING if the stage has nothing to give.
    status (*pause)(void *state, stage_context *context, slice *out, refusal *why);
    // Gives what it held back. It is called until it gives nothing.
    status (*end)(void *state, stage_context *context, slice *out, refusal *why);
    status (*trailers)(void *state, stage_context *context, http_head *trailers, refusal *why);
} stage_flow;

// The memory that stages hold beyond a stream's window.
typedef struct {
    size_t request_bytes;                   // of a message or a chunk that must be whole
    size_t request_window, response_window; // of decoders
    bool response_is_reserved;              // room for that window was set aside beforehand
    bool is_gathering;                      // those bytes wait on the client, and not on the origin
    size_t held_back;                       // bytes that a peer may be waiting for
} stage_usage;

typedef struct {
    size_t state_size;

    // Before the origin is looked up. Each of these is called for every stage before the next is for any.
    // As the head arrives. It may not wait.
    status (*begin)(void *state, stage_context *context, const entrance *through, refusal *why);
    // After a wait every stage is asked again, from the first: the rules may have changed.
    status (*admit)(void *state, stage_context *context, refusal *why);
    // Edits the head. This and the next two may not wait.
    status (*head)(void *state, stage_context *context, refusal *why);
    // Gets ready for the body, and again for frames after a switch to WebSocket.
    status (*open)(void *state, stage_context *context, refusal *why);
    // The last chance to change the head, and the body if that is held.
    status (*seal)(void *state, stage_context *context, refusal *why);
    stage_flow request;

    // The way back, which passes the stages in reverse. The head may be an interim one.
    status (*respond)(void *state, stage_context *context, http_head *head, refusal *why);
    stage_flow response;

    // Replaces `respond` and `response` for a stage that has taken over. It gets each event of the response.
    status (*receive)(void *state, stage_context *context, const stream_event *event, refusal *why);
    // Called before each `receive` and after the last. Waits until the stage has the client's response. No
    // other stage sees that response, so it must hold no secrets.
    status (*answer)(void *state, stage_context *context, const http_head **head, slice *body, refusal *why);

    // Adds to `usage`.
    void (*weigh)(const void *state, stage_usage *usage);
    // At the end of each run of the task: gives back what it can spare.
    void (*rest)(void *state);
    void (*free)(void *state, stage_context *context);
} stage;

// Each is in the file of its name.
extern const stage stage_name, stage_actions, stage_judge, stage_guard, stage_messages, stage_model,
    stage_tools, stage_places, stage_aws, stage_reads, stage_credentials, stage_inject, stage_redact,
    stage_oauth, stage_fetch;

// Whether the request will go over TLS that is verified for its name.
bool stage_is_secure(const stage_context *context);
// Gives all of the piece as it is.
void stage_pass(stage_piece *piece);
// Refuses a body or a message of `size` bytes, if that is too many to hold.
MUST_USE status stage_limit_hold(uint64_t size, refusal *why);
// Asks the origin for a response that is not compressed.
MUST_USE status stage_ask_for_plain(stage_context *context);
// Answers `Expect: 100-continue` in the origin's place, which hears nothing until the body is here.
MUST_USE status stage_invite_body(stage_context *context);
