// Limits the HTTP/2 frames that cost a peer little and do no work: resets, pings, settings and their like.
// Each kind has a reserve, which time and real work refill, so a busy honest peer never meets it.
#pragma once

#include "base/clock.h"

#include <nghttp2/nghttp2.h>

enum {
    HTTP2_FRAME_HEADER = 9,
    HTTP2_RESERVE = 1000,
    HTTP2_REFILL_PER_SECOND = 100,
    HTTP2_CONTINUATIONS_MAX = 32
};

// {0} is a full reserve.
typedef struct {
    int64_t resets, idle_frames, stray_heads, dropped_bytes; // spent
    int64_t expected_bytes;                                  // that may be dropped at no cost
    int64_t unreported_bytes;                                // read, and part of no frame that was reported
    unsigned continuations;
    milliseconds refilled;
} http2_budget;

// Each of these three fails once the peer has overspent.
// For each frame that nghttp2 reports. `is_live` says that its stream is open, or that it opens one.
MUST_USE status http2_budget_receive(http2_budget *self, const nghttp2_frame_hd *frame, bool is_live);
// After nghttp2 has taken `count` bytes. It reports no DATA on a closed stream, so that is
// found by subtraction.
MUST_USE status http2_budget_read(http2_budget *self, size_t count, milliseconds now);
// Counts the resets that a peer provokes, as well as those that it sends.
MUST_USE status http2_budget_send(http2_budget *self, const nghttp2_frame *frame);
// A stream was closed while its peer might still have `window` bytes on the way.
void http2_budget_expect(http2_budget *self, size_t window);
