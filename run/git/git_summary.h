// What applying a repository's records would do, for the owner to read.
#pragma once

#include "run/review/review_changes.h"

// Appends whole lines, escaped for a terminal, and gives the number of new commits. If git fails, a line says
// so.
size_t git_summary_put(const review *held, const review_changes *found, const char *repository,
                       bool has_patches, buffer *out);
