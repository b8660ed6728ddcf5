// What `stile watch` knows, and how it words it. It takes the events of control/control_feed.h, and
// does no I/O.
#pragma once

#include "approver/panel.h"
#include "base/json.h"

typedef enum {
    BOARD_PROMPTS, // questions are left to a prompt
    BOARD_TEXT,    // they are among the lines
    BOARD_JSON,    // they are the only lines
} board_style;

typedef struct {
    board_style style;
    bool colour;
    json_t *questions; // those that are open, in the order to ask them
    json_t *proxies;   // each running one, by session
    buffer lines;      // for the caller to print and clear
} watch_board;

MUST_USE status watch_board_open(board_style style, bool colour, watch_board *out);
MUST_USE status watch_board_apply(watch_board *self, const json_t *event);
// Adds a line, and escapes it.
PRINTF(2, 3) void watch_board_say(watch_board *self, const char *format, ...);
// Moves the first question to the end.
void watch_board_skip(watch_board *self);
// The rows that go above the first question, or that stand for it if there is none.
void watch_board_render_heading(const watch_board *self, panel *out);
void watch_board_free(watch_board *self);
