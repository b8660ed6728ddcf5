// The secret parts of guarded files go from the reader to the guard as lines.
#pragma once

// Starts a part of which some may be public, so that only the whole of it gives anything away.
#define SECRET_PART_PARTLY_PUBLIC "\001"
