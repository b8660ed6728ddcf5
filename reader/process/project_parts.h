// The secret parts of a project's .env file, less what such files usually have that is no secret.
#pragma once

#include "base/buffer.h"

// As secret_parts_find.
MUST_USE status project_parts_find(slice text, buffer *out);
