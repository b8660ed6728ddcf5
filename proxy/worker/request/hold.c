#include "proxy/worker/request/hold.h"

enum { EVENTS_PER_TURN = 256 };

static void restart_clock(const access_state *access) {
    task_set_deadline(access->task, access_settings(access)->idle_timeout);
}

status hold_begin(pipeline *stages, request_memory *memory, refusal *why) {
    stage_context *context = &stages->context;
    memory->held_body = BODY_GATHERING;
    restart_clock(&context->access);
    context->body.ceiling = MEMORY_HOLD_MAX;
    if (context->request.length != HTTP_NO_LENGTH)
        TRY(stage_limit_hold(context->request.length, why));
    return stage_invite_body(context);
}

static status keep(void *body, slice data, refusal *why) {
    TRY(stage_limit_hold(buffer_length(body) + data.length, why));
    buffer_put(body, data);
    return buffer_status(body);
}

static void state_length(http_head *request, size_t length, bool has_trailers) {
    request->has_body |= length > 0;
    // In HTTP/1, only a body of no stated length can have trailers.
    if (request->has_body && !(has_trailers && request->length == HTTP_NO_LENGTH))
        request->length = length;
}

// The end is left in the client's stream, where the relay finds it with its trailers.
status hold_gather(pipeline *stages, request_memory *memory, refusal *why) {
    stage_context *context = &stages->context;
    for (int moved = 0; moved < EVENTS_PER_TURN; moved++) {
        const body_sink sink = {TO_ORIGIN, keep, &context->body};
        status result = pipeline_send_queued(stages, &sink, &(bool){false}, why);
        if (!result)
            continue;
        if (result != STATUS_WAITING || context->holds_input)
            return result;
        stream_event event;
        TRY(request_memory_await(memory, TO_ORIGIN, context->client));
        result = pipeline_move(stages, context->client, &sink, &event, why);
        if (result == STATUS_WAITING && task_is_overdue(context->access.task))
            return refusal_set(why, REASON_CLIENT_TIMEOUT,
                               "no more of its body came for the whole of `timeout idle`");
        TRY(result);
        if (event.kind == EVENT_END) {
            state_length(&context->request, buffer_length(&context->body), event.head->field_count > 0);
            memory->held_body = BODY_UNSENT;
            return STATUS_OK;
        }
        memory->has_moved = true;
        restart_clock(&context->access);
    }
    task_wake(context->access.task);
    return STATUS_WAITING;
}

// The task has a deadline only while it waits for the client, since other stages set their own.
static status await_body(stage_context *context, stream_event *event, refusal *why) {
    task *own = context->access.task;
    status result = context->client->methods->peek(context->client, event, why);
    if (result == STATUS_WAITING && task_is_overdue(own))
        return refusal_set(why, REASON_CLIENT_TIMEOUT,
                           "no more of its body came for the whole of `timeout idle`");
    if (result != STATUS_WAITING)
        task_clear_deadline(own);
    else if (!own->deadline)
        restart_clock(&context->access);
    return result;
}

status hold_read_ahead(pipeline *stages, request_memory *memory, refusal *why) {
    stage_context *context = &stages->context;
    stream_event event;
    status result = request_memory_await(memory, TO_ORIGIN, context->client);
    if (result && !context->access.task->deadline)
        restart_clock(&context->access);
    TRY(result ? result : await_body(context, &event, why));
    context->wants_ahead = false;
    context->ahead_is_whole = event.kind == EVENT_END;
    if (context->ahead_is_whole)
        return STATUS_OK;
    buffer_put(&context->ahead, event.data);
    context->client->methods->consume(context->client, event.data.length);
    return buffer_status(&context->ahead);
}

status hold_discard(stage_context *context, refusal *why) {
    for (int moved = 0; moved < EVENTS_PER_TURN; moved++) {
        stream_event event;
        TRY(await_body(context, &event, why));
        context->ahead_is_whole = event.kind == EVENT_END;
        if (context->ahead_is_whole)
            return STATUS_OK;
        context->client->methods->consume(context->client, event.data.length);
    }
    task_wake(context->access.task);
    return STATUS_WAITING;
}
