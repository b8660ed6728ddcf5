// Reads the text of one of git's configuration files.
#pragma once

#include "base/buffer.h"

// Appends the records of READ_GIT_SETTINGS.
MUST_USE status git_config_pack(slice text, buffer *out);
