// One question (docs/reference/formats.md) before a person at a terminal: question in, text out; key in,
// answer out. No I/O.
//
// A key must be meant for the question on show. So after a question goes, and after any input that came with
// none on show, keys count only once the keyboard has been still for a moment. Pass on all input, with a
// question on show or not, and pass on what is waiting before you show one. Times are from clock_steady.
#pragma once

#include "approver/keyboard.h"
#include "approver/panel.h"
#include "base/json.h"

// {0} shows nothing. Only `question` may be read from outside.
typedef struct {
    json_t *question;
    size_t span, duration;
    bool whole_domain;
    bool wants_once; // its key came too early. That answer is never too long, so it holds for the question
                     // that comes next.
    milliseconds paused_until;
    keyboard keyboard;
} question_prompt;

// Keeps a reference. NULL shows nothing. A newer copy of the same question keeps what was chosen.
void question_prompt_show(question_prompt *self, json_t *question, milliseconds now);
// Makes keys wait as above. For a caller whose owner may be typing to something else.
void question_prompt_pause(question_prompt *self, milliseconds now);
// How long until keys count, or 0. Render again then.
milliseconds question_prompt_pause_left(const question_prompt *self, milliseconds now);
// Adds whole rows, the most important last. A question must be on show.
void question_prompt_render(const question_prompt *self, milliseconds now, panel *out);

// Takes one byte of input. Gives an answer, which the caller owns, or NULL. *unused_key is the byte if it is
// a key that means nothing here, and else 0. Render again after each.
json_t *question_prompt_press(question_prompt *self, char byte, milliseconds now, char *unused_key);
void question_prompt_free(question_prompt *self);
