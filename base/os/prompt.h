// Asks the owner for a line that must not be seen. Echo is put back before any signal takes effect.
#pragma once

#include "base/buffer.h"

// Asks on the controlling terminal, whatever the standard streams are. Appends the answer without its line
// end. STATUS_NOT_FOUND if there is no terminal.
MUST_USE status prompt_hidden(const char *question, buffer *out);
// Asks likewise, with echo. False unless a line was typed after the question, to a job in the foreground.
bool prompt_line(const char *question, buffer *out);

typedef enum { PROMPT_UNANSWERED, PROMPT_NO, PROMPT_YES } prompt_reply;
// Any line but y or yes, in any case, is a no.
prompt_reply prompt_yes_or_no(const char *question, bool is_yes_if_empty);
// Whether y or yes was typed.
bool prompt_agrees(const char *question);
