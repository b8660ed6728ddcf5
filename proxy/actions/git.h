// Git's smart HTTP (gitprotocol-http(5)), and Git LFS.
#pragma once

#include "proxy/actions/reading.h"

// What of the body must be read.
typedef enum { GIT_NOT_MEANT, GIT_NEEDS_NO_BODY, GIT_NEEDS_COMMANDS, GIT_NEEDS_JSON } git_need;

git_need git_find_need(const action_source *request);
// For a request that is meant for git. `out->body` is its JSON, if it has any. After a failure, `model` still
// has the repository.
MUST_USE status git_read(const action_source *request, request_action *model, action_reading *out);
