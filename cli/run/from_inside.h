// For a stile that a confined command has started. It can read neither the rules nor the log, so it asks its
// run's proxy.
#pragma once

#include "base/buffer.h"

bool from_inside_a_run(void);
// Fails within a run, for a command that is the owner's. `what` is the start of a sentence.
MUST_USE status from_inside_refuse(const char *what);
// Appends the body of one of the proxy's own pages.
MUST_USE status from_inside_fetch(const char *page, buffer *out);
// Appends this run's latest refusals, each as a line of the log.
MUST_USE status from_inside_list_refusals(buffer *out);
