// What the owner may answer, and what an answer does.
#pragma once

#include "proxy/keeper/approvals/questions.h"

// The `domain` and the `offers` of a question, as docs/control.md has them.
const char *answers_domain(const question *open);
json_t *answers_offered(const question *open);

// STATUS_NOT_FOUND if the question is gone, and STATUS_REFUSED if the answer is not offered.
MUST_USE status answers_take(keeper *self, slice id, const json_t *given, json_t **reply);
// Spends an answer for once on one waiter.
void answers_use_once(keeper *self, const exception *given, uint64_t waiter);
