#include "proxy/worker/stages/pipeline.h"

#include <stdalign.h>

// A request goes down this table, and its response comes back up.
static const stage *const stages[] = {
    &stage_name,        // settles the one name
    &stage_actions,     // reads what the request does, from as much of its body as that takes
    &stage_judge,       // asks the rules and, if they say so, the owner
    &stage_guard,       // counts what the client sends, and clears it of values and of what is guarded
    &stage_reads,       // bounds what goes to a host that is open only for reading
    &stage_messages,    // judges each WebSocket message
    &stage_model,       // judges what a model's API would be made to do
    &stage_tools,       // takes denied tools out of an MCP server's list
    &stage_places,      // swaps secrets into the body
    &stage_aws,         // takes the agent's signature out of the head, and signs last
    &stage_credentials, // refuses strangers' credentials, and notes those that hosts issue
    &stage_inject,      // swaps secrets into the head
    &stage_redact,      // asks for a coding that it can read, and clears the response of values
    &stage_oauth,       // takes over a request to a token endpoint, and captures the tokens
    &stage_fetch,       // waits for the values that come from elsewhere
};

enum { STAGE_COUNT = COUNT(stages) };

// Where each stage's state starts, and then where the last ends.
static size_t offsets[STAGE_COUNT + 1];

size_t pipeline_states_size(void) {
    for (size_t i = 0; !offsets[STAGE_COUNT] && i < STAGE_COUNT; i++)
        offsets[i + 1] =
            offsets[i] + ((stages[i]->state_size + alignof(max_align_t) - 1) & -alignof(max_align_t));
    return offsets[STAGE_COUNT];
}

static void *state_of(const pipeline *self, size_t row) {
    return self->states + offsets[row];
}

// Calls one entry point of each stage, until one does not pass.
#define TRY_EACH_STAGE(self, entry, ...)                                                                     \
    for (size_t row = 0; row < STAGE_COUNT; row++)                                                           \
    TRY(stages[row]->entry ? stages[row]->entry(state_of(self, row), &(self)->context, __VA_ARGS__)          \
                           : STATUS_OK)

status pipeline_begin(pipeline *self, const entrance *through, refusal *why) {
    TRY_EACH_STAGE(self, begin, through, why);
    return STATUS_OK;
}

status pipeline_admit(pipeline *self, refusal *why) {
    TRY_EACH_STAGE(self, admit, why);
    self->context.snapshot = snapshot_hold(self->context.access.snapshot);
    TRY_EACH_STAGE(self, head, why);
    return self->context.is_taken_over ? STATUS_OK : pipeline_open(self, why);
}

status pipeline_open(pipeline *self, refusal *why) {
    self->has_more[TO_ORIGIN] = false;
    TRY_EACH_STAGE(self, open, why);
    return STATUS_OK;
}

status pipeline_seal(pipeline *self, refusal *why) {
    TRY_EACH_STAGE(self, seal, why);
    return STATUS_OK;
}

status pipeline_respond(pipeline *self, http_head *head, refusal *why) {
    for (size_t row = STAGE_COUNT; row-- > 0;)
        TRY(stages[row]->respond ? stages[row]->respond(state_of(self, row), &self->context, head, why)
                                 : STATUS_OK);
    return STATUS_OK;
}

// A stage, as seen by a body going in one direction. Steps are numbered in the order that the
// body passes them.
typedef struct {
    const stage_flow *flow;
    void *state;
} step;

static step step_at(const pipeline *self, direction way, size_t index) {
    size_t row = way == TO_ORIGIN ? index : STAGE_COUNT - 1 - index;
    return (step){way == TO_ORIGIN ? &stages[row]->request : &stages[row]->response, state_of(self, row)};
}

// The first from `index` on that takes data, or STAGE_COUNT.
static size_t find_step(const pipeline *self, direction way, size_t index) {
    while (index < STAGE_COUNT && !step_at(self, way, index).flow->data)
        index++;
    return index;
}

// Sends what one step gave through those after it.
// NOLINTNEXTLINE(misc-no-recursion): once for each stage at most
static status push_on(pipeline *self, const body_sink *sink, size_t from, slice data, refusal *why) {
    size_t index = find_step(self, sink->way, from + 1);
    if (index >= STAGE_COUNT)
        return data.length ? sink->take(sink->context, data, why) : STATUS_OK;
    step next = step_at(self, sink->way, index);
    while (data.length) {
        stage_piece piece = {.in = data};
        TRY(next.flow->data(next.state, &self->context, &piece, why));
        TRY(push_on(self, sink, index, piece.out, why));
        data = piece.in;
    }
    return STATUS_OK;
}

status pipeline_send_queued(pipeline *self, const body_sink *sink, bool *has_more, refusal *why) {
    for (size_t index = STAGE_COUNT; index-- > 0;) {
        step each = step_at(self, sink->way, index);
        if (!each.flow->queued)
            continue;
        stage_piece piece = {0};
        self->context.holds_input = false;
        status result = each.flow->queued(each.state, &self->context, &piece, why);
        *has_more = piece.has_more;
        if (result != STATUS_WAITING || self->context.holds_input)
            return result ? result : push_on(self, sink, index, piece.out, why);
    }
    return STATUS_WAITING;
}

status pipeline_move(pipeline *self, stream *from, const body_sink *sink, stream_event *out, refusal *why) {
    size_t index = find_step(self, sink->way, 0);
    step first = step_at(self, sink->way, index);
    *out = (stream_event){.kind = EVENT_DATA, .data = SLICE("")};
    buffer *ahead = &self->context.ahead;
    bool is_ahead = sink->way == TO_ORIGIN && buffer_length(ahead) && !self->has_more[sink->way];
    out->data = is_ahead ? slice_head(buffer_view(ahead), MEMORY_PORTION) : out->data;
    status result = self->has_more[sink->way] || is_ahead ? STATUS_OK : from->methods->peek(from, out, why);
    stage_piece piece = {0};
    size_t taken = 0;
    if (result == STATUS_WAITING) {
        TRY(first.flow->pause(first.state, &self->context, &piece.out, why));
    } else if (result || out->kind == EVENT_HEAD) {
        return result;
    } else if (out->kind == EVENT_END) {
        TRY(first.flow->end(first.state, &self->context, &piece.out, why));
        if (!piece.out.length)
            return STATUS_OK;
    } else {
        piece.in = out->data;
        TRY(first.flow->data(first.state, &self->context, &piece, why));
        self->has_more[sink->way] = piece.has_more;
        taken = out->data.length - piece.in.length;
    }
    out->kind = EVENT_DATA;
    TRY(push_on(self, sink, index, piece.out, why));
    if (is_ahead) {
        buffer_consume(ahead, taken);
        buffer_trim(ahead);
    } else if (taken) {
        from->methods->consume(from, taken);
    }
    return STATUS_OK;
}

status pipeline_end(pipeline *self, const body_sink *sink, http_head *trailers, refusal *why) {
    for (size_t index = 0; trailers->field_count && index < STAGE_COUNT; index++) {
        step each = step_at(self, sink->way, index);
        TRY(each.flow->trailers ? each.flow->trailers(each.state, &self->context, trailers, why) : STATUS_OK);
    }
    for (size_t index = find_step(self, sink->way, 0) + 1; index < STAGE_COUNT; index++) {
        step each = step_at(self, sink->way, index);
        while (each.flow->end) {
            slice rest = {0};
            TRY(each.flow->end(each.state, &self->context, &rest, why));
            if (!rest.length)
                break;
            TRY(push_on(self, sink, index, rest, why));
        }
    }
    return STATUS_OK;
}

status pipeline_receive(pipeline *self, const stream_event *event, refusal *why) {
    TRY_EACH_STAGE(self, receive, event, why);
    return STATUS_OK;
}

status pipeline_answer(pipeline *self, const http_head **head, slice *body, refusal *why) {
    TRY_EACH_STAGE(self, answer, head, body, why);
    return STATUS_OK;
}

stage_usage pipeline_weigh(const pipeline *self) {
    stage_usage usage = {0};
    for (size_t row = 0; row < STAGE_COUNT; row++)
        if (stages[row]->weigh)
            stages[row]->weigh(state_of(self, row), &usage);
    return usage;
}

void pipeline_rest(pipeline *self) {
    for (size_t row = 0; row < STAGE_COUNT; row++)
        if (stages[row]->rest)
            stages[row]->rest(state_of(self, row));
}

void pipeline_free(pipeline *self) {
    stage_context *context = &self->context;
    // A stage may borrow from one before it.
    for (size_t row = STAGE_COUNT; row-- > 0;)
        if (stages[row]->free)
            stages[row]->free(state_of(self, row), context);
    snapshot_release(context->snapshot);
    outbound_notes_free(&context->notes);
    buffer_free(&context->ahead);
    buffer_free(&context->body);
    http_head_free(&context->request);
}
