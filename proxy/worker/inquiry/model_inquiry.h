// Judges each thing that one request, or one WebSocket message, would have a model's API do. Each gets a
// verdict, a question and a record of its own, as if the client had asked for it.
#pragma once

#include "proxy/model/model_narrowing.h"
#include "proxy/worker/access/reads.h"
#include "proxy/worker/inquiry/inquiry.h"

// {0} has found nothing.
typedef struct {
    model_reader reader;
    model_narrower narrower;
    model_finding finding; // that is being judged
    bool is_judging;
    access_state access;
    inquiry inquiry;
    reads_progress reads;
    bool is_counted; // against the rates
    buffer shown_path;
    buffer allowed; // a line for each of the first findings, so that one is not asked about twice
} model_inquiry;

// Judges the present finding, if there is one; or else reads up to the next and judges that. `asker` is the
// request to the API. STATUS_WAITING while the owner is asked. `*is_drained` says that all has been read.
MUST_USE status model_inquiry_step(model_inquiry *self, const access_state *asker, bool *is_drained,
                                   refusal *why);
// Judges the present finding alone.
MUST_USE status model_inquiry_judge(model_inquiry *self, const access_state *asker, refusal *why);
// The refusal of a request that could not be read, for the latest failure.
MUST_USE status model_inquiry_refuse_unread(status result, refusal *why);
// Leaves it ready for another message.
void model_inquiry_free(model_inquiry *self);
