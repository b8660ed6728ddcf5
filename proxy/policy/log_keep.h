// Reads the duration of a `log keep` line.
#pragma once

#include "base/clock.h"

// Raises *longest to it. So no line, such as the user's after a managed one, can shorten another.
MUST_USE status log_keep_parse(slice text, milliseconds *longest);
