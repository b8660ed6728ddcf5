// Borrows the terminal from the command to ask its proxy's questions, and gives it back.
#pragma once

#include "approver/question_prompt.h"
#include "run/terminal/fence.h"
#include "run/terminal/question_queue.h"
#include "run/terminal/relay.h"

// {0} asks nothing. The fields may be read from outside.
typedef struct {
    const home *home;
    relay *relay;
    bool piped;
    question_queue queue;
    enum { ASKER_IDLE, ASKER_FENCING, ASKER_SHOWING } state;
    fence fence;
    question_prompt prompt;
    buffer drawn;           // what is on the screen
    buffer notices;         // to print once the command has the screen again
    bool pausing;           // as last drawn
    bool grown;             // the command has been told of a row too many, to make it draw
    size_t outputs_before;  // the relay's count at that time
    size_t keys_before;     // the relay's count at the last step
    milliseconds shrink_at; // 0 until the command has written since
} asker;

// The arguments must outlive the asker. `piped` if some of the command's output does not go by the relay.
MUST_USE status asker_open(asker *self, const home *where, const char *session, relay *terminal, bool piped);
// Call after every wait. `has_news` if the queue's descriptor was readable.
void asker_step(asker *self, bool has_news);
// How long that wait may be, or -1.
int asker_patience(const asker *self);
// Gives the screen back now. An open question is asked again at the next step.
void asker_leave(asker *self);
void asker_close(asker *self);
