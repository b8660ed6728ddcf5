// Judges what a request would have a model's API do, as its body or its WebSocket messages pass. It comes
// after the guard, so what it reads is what is sent.
#include "proxy/filter/redact/body_filter.h"
#include "proxy/filter/redact/coding.h"
#include "proxy/model/model_request.h"
#include "proxy/worker/inquiry/model_inquiry.h"
#include "proxy/worker/stages/message_queue.h"

// To narrow a tool changes the body's length. A body up to this size is held, so that its head can state the
// new length. A larger one streams with none.
enum { SIZED_MAX = 1 << 20, RATIO_MAX = 200 };

typedef struct {
    model_plan plan;
    model_inquiry inquiry;
    bool has_unread; // the reader or the decoder has more to give
    decoder *decoder;
    buffer coded;
    message_queue messages;
    bool is_in_message;
    buffer message; // as much of the present one as has been allowed
} model_state;

static status make_plan(model_state *self, const stage_context *context) {
    const access_state *access = &context->access;
    const http_head *request = &context->request;
    action_source source = {&access->to,      access->method,
                            access->override, access->path,
                            request,          .has_body = request->has_body && request->length != 0};
    TRY(model_request_plan(&source, &self->plan));
    // A body whose hash AWS is told must stay as it is.
    self->inquiry.reader.holds_tools =
        (policy_get_settings(access->snapshot->policy)->limited & LIMITED_MODELS) &&
        !http_head_find(request, "x-amz-content-sha256");
    return self->plan.hosted.length ? model_finding_of_name(self->plan.hosted, &self->inquiry.finding)
                                    : STATUS_OK;
}

static status admit(void *state, stage_context *context, refusal *why) {
    model_state **self = state;
    if (!*self && context->access.decision.by_rules.model) {
        *self = calloc(1, sizeof **self);
        TRY(*self ? model_inquiry_refuse_unread(make_plan(*self, context), why) : failure_memory());
    }
    return *self ? model_inquiry_judge(&(*self)->inquiry, &context->access, why) : STATUS_OK;
}

static status open_body(void *state, stage_context *context, refusal *why) {
    model_state *self = *(model_state **)state;
    http_head *request = &context->request;
    if (self && context->upgraded)
        self->messages.gatherer.frames.masked = true;
    if (!self || !self->plan.is_read || context->upgraded || !request->has_body || request->length == 0)
        return STATUS_OK;
    coding kind = coding_of(request);
    if (kind == CODING_UNKNOWN)
        return model_inquiry_refuse_unread(
            failure(STATUS_INVALID, "its Content-Encoding is not one of gzip, deflate, br and zstd"), why);
    if (kind != CODING_IDENTITY) {
        TRY(body_filter_describe_as_plain(request));
        return decoder_new(kind, RATIO_MAX, &self->decoder);
    }
    if (!self->inquiry.reader.holds_tools)
        return STATUS_OK;
    context->holds_body |= request->length <= SIZED_MAX;
    if (!context->holds_body)
        request->length = HTTP_NO_LENGTH;
    return STATUS_OK;
}

static status take_data(void *state, stage_context *context, stage_piece *piece, refusal *why) {
    model_state *self = *(model_state **)state;
    if (!self && context->access.decision.by_rules.model)
        return refusal_set(why, REASON_REVOKED, "it began before its host had `model`: send it again");
    if (!self || !self->plan.is_read) {
        stage_pass(piece);
        return STATUS_OK;
    }
    if (context->upgraded)
        return message_queue_take(&self->messages, piece);
    self->has_unread = true;
    slice all = slice_take(&piece->in, piece->in.length);
    if (!self->decoder)
        return model_reader_put(&self->inquiry.reader, all);
    buffer_put(&self->coded, all);
    return buffer_status(&self->coded);
}

// The reader is given more only when it has read all that it had, so a small body cannot swell in memory.
static status decode_more(model_state *self, refusal *why) {
    slice coded = buffer_view(&self->coded), plain = {0};
    TRY(model_inquiry_refuse_unread(decoder_next(self->decoder, &coded, &plain), why));
    buffer_consume(&self->coded, buffer_length(&self->coded) - coded.length);
    self->has_unread = plain.length > 0;
    return model_reader_put(&self->inquiry.reader, plain);
}

// A held body that grew by doubling would be copied and wiped about twice over. Its stated length is believed
// only once so much has come that the request counts as a large hold.
static void make_room_for_held(stage_context *context, slice next) {
    size_t held = buffer_length(&context->body);
    uint64_t length = context->request.length;
    if (context->holds_body && held + next.length > HOLD_SMALL && held < length && length <= SIZED_MAX &&
        !memory_is_short())
        buffer_reserve(&context->body, length - held);
}

static status give_body(model_state *self, stage_context *context, stage_piece *piece, refusal *why) {
    if (!self->has_unread && self->decoder)
        TRY(decode_more(self, why));
    if (!self->has_unread)
        return STATUS_WAITING;
    bool is_drained = false;
    status result = model_inquiry_step(&self->inquiry, &context->access, &is_drained, why);
    context->holds_input = result == STATUS_WAITING;
    TRY(result);
    self->has_unread = !is_drained;
    piece->out = model_reader_take(&self->inquiry.reader);
    piece->has_more = true;
    make_room_for_held(context, piece->out);
    return STATUS_OK;
}

// NOLINTNEXTLINE(readability-non-const-parameter): it is a message_handler
static status read_message(void *state, stage_context *context, buffer *text, bool *is_dropped,
                           refusal *why) {
    (void)is_dropped;
    model_state *self = state;
    model_reader *reader = &self->inquiry.reader;
    TRY(self->is_in_message ? STATUS_OK : model_reader_put(reader, buffer_view(text)));
    self->is_in_message = true;
    bool is_drained = false;
    TRY(model_inquiry_step(&self->inquiry, &context->access, &is_drained, why));
    buffer_put(&self->message, model_reader_take(reader));
    if (!is_drained) {
        task_wake(context->access.task); // others have a turn between its findings
        return STATUS_WAITING;
    }
    TRY(model_inquiry_refuse_unread(model_reader_finish(reader), why));
    buffer_free(text);
    *text = self->message;
    self->message = (buffer){0};
    self->is_in_message = false;
    model_inquiry_free(&self->inquiry);
    return buffer_status(text);
}

static status give_queued(void *state, stage_context *context, stage_piece *piece, refusal *why) {
    model_state *self = *(model_state **)state;
    if (!self)
        return STATUS_WAITING;
    return context->upgraded ? message_queue_give(&self->messages, read_message, self, context, piece, why)
                             : give_body(self, context, piece, why);
}

static status end_body(void *state, stage_context *context, slice *out, refusal *why) {
    (void)out;
    const model_state *self = *(model_state **)state;
    if (!self || context->upgraded)
        return STATUS_OK;
    TRY(self->decoder ? model_inquiry_refuse_unread(decoder_finish(self->decoder), why) : STATUS_OK);
    return model_inquiry_refuse_unread(model_reader_finish(&self->inquiry.reader), why);
}

static void weigh(const void *state, stage_usage *usage) {
    const model_state *self = *(model_state *const *)state;
    if (!self)
        return;
    message_queue_weigh(&self->messages, usage);
    if (self->is_in_message)
        usage->request_bytes += buffer_length(&self->message) + buffer_length(&self->inquiry.reader.text);
    usage->request_window += self->decoder ? decoder_window(self->decoder) : 0;
}

static void rest(void *state) {
    model_state *self = *(model_state **)state;
    if (!self)
        return;
    message_queue_rest(&self->messages);
    buffer_trim(&self->inquiry.reader.text);
    buffer_trim(&self->coded);
}

static void release(void *state, stage_context *context) {
    (void)context;
    model_state *self = *(model_state **)state;
    if (!self)
        return;
    model_inquiry_free(&self->inquiry);
    decoder_free(self->decoder);
    buffer_free(&self->coded);
    message_queue_free(&self->messages);
    buffer_free(&self->message);
    free(self);
}

const stage stage_model = {
    sizeof(model_state *), .admit = admit,
    .open = open_body,     .request = {.data = take_data, .queued = give_queued, .end = end_body},
    .weigh = weigh,        .rest = rest,
    .free = release,
};
