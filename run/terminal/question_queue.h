// The questions of one proxy that something is waiting on. While it is open, this process is an approver.
#pragma once

#include "control/control_feed.h"

// What has been done about a question, short of answering it.
#define MARK_ANNOUNCED "announced"
#define MARK_SET_ASIDE "set_aside"

// {0} is closed, and has no questions.
typedef struct {
    control_feed *feed;
    json_t *questions; // the oldest first
    bool settled;      // the proxy has counted this approver, or has gone
} question_queue;

// Returns once a question would wait for this approver.
MUST_USE status question_queue_open(question_queue *self, const home *where, const char *session);
// Readable when question_queue_update has work. -1 if closed.
int question_queue_descriptor(const question_queue *self);
MUST_USE status question_queue_update(question_queue *self);
// The oldest without this mark, or NULL.
json_t *question_queue_first(const question_queue *self, const char *mark);
// A mark lasts until nothing waits on the question.
void question_queue_mark(json_t *question, const char *mark);
void question_queue_close(question_queue *self);
