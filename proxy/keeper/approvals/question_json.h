// A question as the control API shows it (docs/reference/formats.md).
#pragma once

#include "proxy/keeper/approvals/question.h"

// NULL if out of memory.
json_t *question_to_json(const question *self, const char *session);
