// Covers the project with a layer that takes the command's writes, and lets it rename folders there.
#pragma once

#include "run/files/file_plan.h"
#include "run/monitor/call.h"
#include "run/review/review.h"

// Start from REVIEW_MOUNTS_NONE.
typedef struct {
    review held;
    int joined;
} review_mounts;

#define REVIEW_MOUNTS_NONE ((review_mounts){REVIEW_NONE, -1})

// Needs the project's namespaces. Mounts the layers unless another run has, and tells the layout where they
// are. It does nothing for a run that is not under review.
MUST_USE status review_mounts_open(const project_store *store, file_layout layout, review_mounts *out);
// Readies the folders of a rename, which then goes on. After a failure it gives EXDEV, and mv then copies.
MUST_USE status review_mounts_prepare_rename(const review_mounts *self, const stopped_call *call,
                                             const call_place *destination);
// The last run unmounts them.
void review_mounts_close(review_mounts *self);
