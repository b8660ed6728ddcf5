// A client's WebSocket frames on their way through a stage that must see each message whole.
#pragma once

#include "proxy/wire/websocket_message.h"
#include "proxy/worker/stages/stage.h"

// Start from {.gatherer.frames.masked = true}.
typedef struct {
    websocket_gatherer gatherer;
    buffer unread;   // frames that have come
    buffer outgoing; // frames that are ready
    size_t outgoing_sent;
} message_queue;

// Called for each whole message, which it may edit. It passes, waits or refuses as a stage does. It sets
// *is_dropped to go on without the message.
typedef status message_handler(void *state, stage_context *context, buffer *text, bool *is_dropped,
                               refusal *why);

// For the stage's `data`.
MUST_USE status message_queue_take(message_queue *self, stage_piece *piece);
// For its `queued`. While the handler waits, no more is read from the client.
MUST_USE status message_queue_give(message_queue *self, message_handler *handle, void *state,
                                   stage_context *context, stage_piece *piece, refusal *why);
void message_queue_weigh(const message_queue *self, stage_usage *usage);
void message_queue_rest(message_queue *self);
void message_queue_free(message_queue *self);
