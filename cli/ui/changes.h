// The page's calls about held changes, in every project.
#pragma once

#include "base/json.h"
#include "base/os/home.h"

// {"projects": [PATH...]}: those that may have some, starting with the one that `stile ui` is in.
MUST_USE status ui_changes_list(const home *where, json_t **out);
// `verb` is show, apply or discard. `body` has the `project`, and for the last two the `stamp` that show
// gave, and perhaps a `path`.
MUST_USE status ui_changes_call(const home *where, slice verb, slice body, json_t **out);
