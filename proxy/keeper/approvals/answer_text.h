// An answer in the syntax of a rule: the line that `project` and `always` write, and how the others are
// shown.
#pragma once

#include "proxy/keeper/approvals/question.h"

// `domain` is NULL, unless the answer covers that name and its subdomains in place of the question's host.
void answer_text_write(const question *open, answer given, const host *domain, buffer *out);
