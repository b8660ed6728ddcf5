// Limits the HTTP/2 frames that cost a peer little and do no work: resets, pings, settings and their like.
// Each kind has a reserve, which time and real work refill, so a busy honest peer never meets it.
#pragma once

#include "base/clock.h"

#include <nghttp2/nghttp2.h>

enum { HTTP2_RESERVE = 1000, HTTP2_REFILL_PER_SECOND = 100, HTTP2_CONTINUATIONS_MAX = 32 };

// {0} is a full reserve.
typedef struct {
    int64_t resets, idle_frames; // spent
    unsigned continuations;
    milliseconds refilled;
} http2_budget;

// Each of these fails once the peer has overspent.
MUST_USE status http2_budget_receive(http2_budget *self, const nghttp2_frame_hd *frame, milliseconds now);
// Counts the resets that a peer provokes, as well as those that it sends.
MUST_USE status http2_budget_send(http2_budget *self, const nghttp2_frame *frame);
