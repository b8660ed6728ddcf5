// Takes the owner's answer to a question: checks it, puts it in force and records it.
#pragma once

#include "proxy/keeper/approvals/questions.h"
#include "proxy/keeper/settings/reloader.h"
#include "proxy/keeper/shared/health.h"

// What an answer acts on.
typedef struct {
    question_desk *desk;
    const home *home; // for an answer that writes a rule
    reloader *reloader;
    proxy_health *health; // with the log
} answer_context;

// `given` and *reply are as docs/reference/formats.md has them. STATUS_NOT_FOUND if the question is gone, and
// STATUS_REFUSED if the answer is not offered.
MUST_USE status answers_take(answer_context on, slice id, const json_t *given, json_t **reply);
