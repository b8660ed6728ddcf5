// Takes one request and its response through the table of stages. Each function calls the entry points of
// stage.h that it is named for.
#pragma once

#include "proxy/worker/stages/stage.h"

typedef enum { TO_ORIGIN, TO_CLIENT } direction;

typedef struct {
    stage_context context;
    char *states;
    bool has_more[2]; // by direction: its first stage can give more without taking any
} pipeline;

// The size of a pipeline's `states`. The caller supplies that many zeroed bytes, aligned for any type, which
// must outlive the pipeline.
size_t pipeline_states_size(void);

MUST_USE status pipeline_begin(pipeline *self, const entrance *through, refusal *why);
// Calls each stage's `admit`. Once all have passed, fixes the snapshot and calls `head` and `open`.
MUST_USE status pipeline_admit(pipeline *self, refusal *why);
MUST_USE status pipeline_open(pipeline *self, refusal *why);
MUST_USE status pipeline_seal(pipeline *self, refusal *why);
MUST_USE status pipeline_respond(pipeline *self, http_head *head, refusal *why);

// Where a body goes after the last stage.
typedef struct {
    direction way;
    status (*take)(void *context, slice data, refusal *why);
    void *context;
} body_sink;

// *has_more is false after the last piece of a message.
MUST_USE status pipeline_send_queued(pipeline *self, const body_sink *sink, bool *has_more, refusal *why);
// Moves one piece of a body from a stream to the sink, and gives EVENT_DATA. A head or the end is left in the
// stream, and given as it is.
MUST_USE status pipeline_move(pipeline *self, stream *from, const body_sink *sink, stream_event *out,
                              refusal *why);
// Call once pipeline_move has given the end. Calls `trailers` if there are any, and sends what the later
// stages held back.
MUST_USE status pipeline_end(pipeline *self, const body_sink *sink, http_head *trailers, refusal *why);

MUST_USE status pipeline_receive(pipeline *self, const stream_event *event, refusal *why);
MUST_USE status pipeline_answer(pipeline *self, const http_head **head, slice *body, refusal *why);

stage_usage pipeline_weigh(const pipeline *self);
void pipeline_rest(pipeline *self);
// Frees the context too, but for its access and its client.
void pipeline_free(pipeline *self);
