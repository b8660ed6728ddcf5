// Whether the qualifiers of a search on GitHub hold it to one repository.
#pragma once

#include "proxy/policy/action.h"

// Sets the action's reach, and its repository, which points into `query`.
void github_name_searched(slice query, request_action *out);
