// Takes the tools that the rules deny out of an MCP server's list, in JSON or in a stream of events.
#include "proxy/actions/tool_listing.h"
#include "proxy/filter/redact/coding.h"
#include "proxy/worker/inquiry/telling.h"
#include "proxy/worker/stages/stage.h"

// A longer list or event passes as it is, and so does all that follows it.
enum { GATHERED_MAX = 2 << 20 };

typedef struct {
    enum { PASSING, IN_JSON, IN_EVENTS } reading;
    size_t scanned;
    buffer gathered, out;
} tools_state;

static bool may_list_tools(const stage_context *context) {
    return context->inquiry && context->inquiry->reading.may_list_tools && !context->request.upgrade.length;
}

static status ask_for_plain(void *state, stage_context *context, refusal *why) {
    (void)state, (void)why;
    return may_list_tools(context) ? stage_ask_for_plain(context) : STATUS_OK;
}

static status respond(void *state, stage_context *context, http_head *head, refusal *why) {
    (void)why;
    tools_state *self = state;
    const http_field *field = may_list_tools(context) ? http_head_find(head, "content-type") : NULL;
    if (!field || head->status != 200 || !head->has_body || coding_of(head) != CODING_IDENTITY)
        return STATUS_OK;
    slice type = slice_trim(slice_head(field->value, slice_find_byte(field->value, ';')));
    self->reading = slice_is_any_case(type, "application/json")    ? IN_JSON
                    : slice_is_any_case(type, "text/event-stream") ? IN_EVENTS
                                                                   : PASSING;
    head->length = self->reading ? HTTP_NO_LENGTH : head->length;
    return STATUS_OK;
}

static bool is_denied(slice name, void *access) {
    return telling_denies_tool(access, SLICE("POST"), name);
}

static status take_data(void *state, stage_context *context, stage_piece *piece, refusal *why) {
    (void)why;
    tools_state *self = state;
    stage_pass(piece);
    if (!self->reading)
        return STATUS_OK;
    buffer_clear(&self->out);
    buffer_put(&self->gathered, piece->out);
    for (size_t length = 0;
         self->reading == IN_EVENTS &&
         (length = tool_listing_measure_event(buffer_view(&self->gathered), &self->scanned));) {
        tool_listing_edit_event((tool_filter){is_denied, &context->access},
                                slice_head(buffer_view(&self->gathered), length), &self->out);
        buffer_consume(&self->gathered, length);
    }
    if (buffer_length(&self->gathered) > GATHERED_MAX) {
        buffer_put(&self->out, buffer_view(&self->gathered));
        buffer_clear(&self->gathered);
        self->reading = PASSING;
    }
    piece->out = buffer_view(&self->out);
    TRY(buffer_status(&self->gathered));
    return buffer_status(&self->out);
}

static status end_body(void *state, stage_context *context, slice *out, refusal *why) {
    (void)why;
    tools_state *self = state;
    if (!self->reading)
        return STATUS_OK;
    buffer_clear(&self->out);
    if (self->reading == IN_JSON)
        tool_listing_edit((tool_filter){is_denied, &context->access}, buffer_view(&self->gathered),
                          &self->out);
    else
        buffer_put(&self->out, buffer_view(&self->gathered));
    self->reading = PASSING;
    *out = buffer_view(&self->out);
    return buffer_status(&self->out);
}

static void rest(void *state) {
    tools_state *self = state;
    if (!self->reading && !self->out.data)
        return;
    buffer_free(&self->out);
    buffer_trim(&self->gathered);
}

static void release(void *state, stage_context *context) {
    (void)context;
    tools_state *self = state;
    buffer_free(&self->gathered);
    buffer_free(&self->out);
}

const stage stage_tools = {
    sizeof(tools_state), .head = ask_for_plain,
    .respond = respond,  .response = {.data = take_data, .end = end_body},
    .rest = rest,        .free = release,
};
