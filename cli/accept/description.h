// Shows the owner what accepting a project's .stile.conf would change.
#pragma once

#include "cli/accept/proposal.h"

#define PROPOSAL_QUESTION "Accept it? [y/N] "

// Appends the file, or how it differs from the copy, and then what is to be noticed, where it stays in sight
// of the question. The text is escaped for a terminal. `shown` must have been parsed.
MUST_USE status description_write(const proposal *shown, buffer *out);
