// What `stile run` offers to set up, each once, before it starts.
#pragma once

#include "cli/run/request.h"

// The strict preset, the command's preset, and with the GitHub preset a push to this repository. Nothing is
// offered with no terminal.
MUST_USE status offers_make(const run_request *request);
// Whether the run was typed at a shell, and is in its foreground. If not, a question at its end could stall a
// script.
bool offers_are_at_prompt(void);
bool offers_have_terminal(void);
// Whether there is a command, a terminal to ask on, and no --away.
bool offers_can_be_made(const run_request *request);

typedef struct {
    char text[48];
} offer_topic;

// A topic for one subject in one project. `kind` is a short word.
offer_topic offers_name_topic(const home *where, const char *kind, slice subject);
// Asks only if `topic`, which can be a file's name, has never been asked about. True for a yes.
bool offers_ask_once(const home *where, const char *topic, const char *question, bool by_default);
// Has `topic` count as asked about.
void offers_settle(const home *where, const char *topic);
bool offers_were_made(const home *where, const char *topic);
