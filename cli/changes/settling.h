// Brings a review up to date with what the command and the owner have done.
#pragma once

#include "run/review/review_changes.h"

// Unless a run is using it, this also drops what is no change, and removes a review that has none left.
MUST_USE status settling_find_changes(review *held, bool is_in_use, review_changes *out);
