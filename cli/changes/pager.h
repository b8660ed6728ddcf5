// Shows a diff through the owner's pager.
#pragma once

#include "base/buffer.h"

// `text` is escaped already. If `output` is no terminal, or there is no pager, it is just written there.
MUST_USE status pager_show(slice text, int output);
