#include "proxy/wire/http2_budget.h"

static void refund(int64_t *spent, int64_t amount) {
    *spent = *spent > amount ? *spent - amount : 0;
}

static status check(const http2_budget *self) {
    if (self->resets > HTTP2_RESERVE)
        return failure(STATUS_TOO_LARGE, "a flood of stream resets");
    if (self->idle_frames > HTTP2_RESERVE)
        return failure(STATUS_TOO_LARGE, "a flood of pings, settings or empty frames");
    if (self->continuations > HTTP2_CONTINUATIONS_MAX)
        return failure(STATUS_TOO_LARGE, "a flood of CONTINUATION frames");
    return STATUS_OK;
}

// gRPC measures its bandwidth with a ping for each burst of data, and then changes its settings.
static void reward_work(http2_budget *self) {
    refund(&self->idle_frames, 2);
}

status http2_budget_receive(http2_budget *self, const nghttp2_frame_hd *frame, milliseconds now) {
    int64_t earned = (now - self->refilled) * HTTP2_REFILL_PER_SECOND / 1000;
    if (earned) {
        self->refilled = now;
        refund(&self->resets, earned);
        refund(&self->idle_frames, earned);
    }
    self->continuations = frame->type == NGHTTP2_CONTINUATION ? self->continuations + 1 : 0;
    bool carries_data =
        frame->type == NGHTTP2_DATA && (frame->length || (frame->flags & NGHTTP2_FLAG_END_STREAM));
    if (frame->type == NGHTTP2_RST_STREAM)
        self->resets++;
    else if (frame->type == NGHTTP2_HEADERS || carries_data)
        reward_work(self);
    else if (frame->type != NGHTTP2_CONTINUATION &&
             frame->type != NGHTTP2_WINDOW_UPDATE) // which needs no reply
        self->idle_frames++;
    return check(self);
}

status http2_budget_send(http2_budget *self, const nghttp2_frame *frame) {
    if (frame->hd.type == NGHTTP2_HEADERS)
        refund(&self->resets, 1);
    if (frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA)
        reward_work(self);
    if (frame->hd.type == NGHTTP2_RST_STREAM) {
        uint32_t code = frame->rst_stream.error_code;
        self->resets += code != NGHTTP2_NO_ERROR && code != NGHTTP2_CANCEL && code != NGHTTP2_INTERNAL_ERROR;
    }
    return check(self);
}
