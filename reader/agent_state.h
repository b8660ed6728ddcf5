// The file in which Claude Code keeps its settings together with an entry for each project.
#pragma once

#include "reader/reader.h"

enum { AGENT_STATE_SIZE_MAX = 16 << 20 };

bool agent_state_lists_projects(const char *path);
// Gives an empty buffer the file without what it says of other projects. The two paths are real.
MUST_USE status agent_state_narrow(reader *through, slice file, const char *project, const char *repository,
                                   buffer *out);
