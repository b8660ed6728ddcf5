#include "run/terminal/question_queue.h"

#include "approver/question_text.h"
#include "base/clock.h"

#include <poll.h>

enum { ATTACH_PATIENCE = 10000 };

static void apply(question_queue *self, const json_t *event) {
    slice type = json_member_text(event, "type");
    self->settled |= slice_is(type, "ready") || slice_is(type, "stopped");
    json_t *news = slice_is(type, "question") ? json_object_get(event, "question") : NULL;
    bool waited_on = json_integer_value(json_object_get(news, "waiting")) > 0;
    for (size_t i = json_array_size(self->questions); i-- > 0;) {
        json_t *known = json_array_get(self->questions, i);
        bool same = news && question_is_same(known, news);
        if (same && waited_on) {
            json_object_update(known, news);
            return;
        }
        if (same || question_is_ended_by(known, event))
            json_array_remove(self->questions, i);
    }
    if (waited_on)
        json_array_append(self->questions, news);
}

status question_queue_update(question_queue *self) {
    for (;;) {
        OWNED(json_decref) json_t *event = NULL;
        status result = control_feed_next(self->feed, &event);
        if (result)
            return result == STATUS_WAITING ? STATUS_OK : result;
        apply(self, event);
    }
}

status question_queue_open(question_queue *self, const home *where, const char *session) {
    self->questions = json_array();
    if (!self->questions)
        return failure_memory();
    TRY(control_feed_open(where, (feed_options){.approver = true, .session = session}, &self->feed));
    for (milliseconds start = clock_steady(); clock_steady() - start < ATTACH_PATIENCE;) {
        TRY(question_queue_update(self));
        if (self->settled)
            return STATUS_OK;
        poll(&(struct pollfd){question_queue_descriptor(self), POLLIN, 0}, 1, ATTACH_PATIENCE);
    }
    return failure(STATUS_SYSTEM, "the proxy does not answer on its control socket");
}

int question_queue_descriptor(const question_queue *self) {
    return self->feed ? control_feed_descriptor(self->feed) : -1;
}

json_t *question_queue_first(const question_queue *self, const char *mark) {
    size_t index = 0;
    json_t *question = NULL;
    json_array_foreach (self->questions, index, question)
        if (!json_object_get(question, mark))
            return question;
    return NULL;
}

void question_queue_mark(json_t *question, const char *mark) {
    json_object_set_new(question, mark, json_true());
}

void question_queue_close(question_queue *self) {
    if (self->feed)
        control_feed_close(TAKE(self->feed));
    json_decref(TAKE(self->questions));
}
