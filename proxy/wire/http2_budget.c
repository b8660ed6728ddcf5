#include "proxy/wire/http2_budget.h"

enum {
    BYTES_PER_UNIT = 1024, // of the reserve, for what is dropped
    EXPECTED_MAX = 512 << 20,
};

static void refund(int64_t *spent, int64_t amount) {
    *spent = *spent > amount ? *spent - amount : 0;
}

static status check(const http2_budget *self) {
    if (self->resets > HTTP2_RESERVE)
        return failure(STATUS_TOO_LARGE, "a flood of stream resets");
    if (self->idle_frames > HTTP2_RESERVE)
        return failure(STATUS_TOO_LARGE, "a flood of pings, settings or empty frames");
    if (self->stray_heads > HTTP2_RESERVE || self->dropped_bytes / BYTES_PER_UNIT > HTTP2_RESERVE)
        return failure(STATUS_TOO_LARGE, "a flood of frames on closed streams");
    if (self->continuations > HTTP2_CONTINUATIONS_MAX)
        return failure(STATUS_TOO_LARGE, "a flood of CONTINUATION frames");
    return STATUS_OK;
}

// Real work earns two idle frames, since gRPC measures its bandwidth with a ping for each burst of data, and
// then changes its settings.
static void reward_work(http2_budget *self) {
    refund(&self->idle_frames, 2);
}

status http2_budget_read(http2_budget *self, size_t count, milliseconds now) {
    int64_t earned = (now - self->refilled) * HTTP2_REFILL_PER_SECOND / 1000;
    if (earned) {
        self->refilled = now;
        refund(&self->resets, earned);
        refund(&self->idle_frames, earned);
        refund(&self->stray_heads, earned);
        refund(&self->dropped_bytes, earned * BYTES_PER_UNIT);
    }
    // The count is negative while the rest of a reported frame is still to come.
    self->unreported_bytes += (int64_t)count;
    if (self->unreported_bytes > HTTP2_FRAME_HEADER) {
        int64_t dropped = self->unreported_bytes - HTTP2_FRAME_HEADER, unexpected = dropped;
        refund(&unexpected, self->expected_bytes);
        refund(&self->expected_bytes, dropped);
        self->dropped_bytes += unexpected;
        self->unreported_bytes = HTTP2_FRAME_HEADER; // these may be the start of the next frame
    }
    return check(self);
}

// Twice the window is expected, since a window does not count the frames' own headers.
void http2_budget_expect(http2_budget *self, size_t window) {
    self->expected_bytes = (int64_t)size_min((size_t)self->expected_bytes + 2 * window, EXPECTED_MAX);
}

status http2_budget_receive(http2_budget *self, const nghttp2_frame_hd *frame, bool is_live) {
    self->unreported_bytes -= HTTP2_FRAME_HEADER + (int64_t)frame->length;
    self->continuations = frame->type == NGHTTP2_CONTINUATION ? self->continuations + 1 : 0;
    bool carries_data =
        frame->type == NGHTTP2_DATA && (frame->length || (frame->flags & NGHTTP2_FLAG_END_STREAM));
    if (frame->type == NGHTTP2_RST_STREAM)
        self->resets++;
    else if (frame->type == NGHTTP2_HEADERS && !is_live)
        self->stray_heads++;
    else if (frame->type == NGHTTP2_HEADERS || carries_data)
        reward_work(self);
    else if (frame->type != NGHTTP2_CONTINUATION &&
             frame->type != NGHTTP2_WINDOW_UPDATE) // which needs no reply
        self->idle_frames++;
    return check(self);
}

status http2_budget_send(http2_budget *self, const nghttp2_frame *frame) {
    if (frame->hd.type == NGHTTP2_HEADERS) {
        refund(&self->resets, 1);
        refund(&self->stray_heads, 2); // a head and trailers can cross the stream's cancellation
    }
    if (frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA)
        reward_work(self);
    if (frame->hd.type == NGHTTP2_RST_STREAM) {
        uint32_t code = frame->rst_stream.error_code;
        self->resets += code != NGHTTP2_NO_ERROR && code != NGHTTP2_CANCEL && code != NGHTTP2_INTERNAL_ERROR;
    }
    return check(self);
}
