// A question (docs/reference/formats.md) as a desktop notification, after freedesktop.org's
// specification. No I/O.
#pragma once

#include "approver/notifier/gio_library.h"
#include "base/json.h"

// The arguments of Notify, as a floating reference.
GVariant *notification_of(const json_t *question);
// The answer that a button stands for, which the caller owns. NULL for any other action.
json_t *notification_answer(const char *action);
