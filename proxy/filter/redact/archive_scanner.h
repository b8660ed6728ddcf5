// Searches the archives in a request's body, and those within them, for values and for what is guarded.
//
// Compressed bytes cannot be masked, so each function fails with STATUS_REFUSED at any match.
#pragma once

#include "proxy/filter/guard/guard_scanner.h"

// How many bytes may be unpacked for each byte of the body, beyond an allowance. No single layer of deflate
// reaches the first. The second is for a body that has been decompressed once already.
enum { ARCHIVE_RATIO_MAX = 1100, ARCHIVE_RATIO_MAX_DECODED = 8 };

typedef struct archive_scanner archive_scanner;

// `watching` must outlive it.
MUST_USE status archive_scanner_new(guard_scanner *watching, size_t ratio_max, archive_scanner **out);
// Takes the next bytes of the body. What they unpack to may wait for archive_scanner_catch_up.
MUST_USE status archive_scanner_feed(archive_scanner *self, slice in);
// Searches all that has been unpacked. Call it before any byte that was fed is sent on.
MUST_USE status archive_scanner_catch_up(archive_scanner *self);
// Whether the latest bytes could be the compressed start of a match.
bool archive_scanner_is_in_entry(const archive_scanner *self);
// Takes NULL.
void archive_scanner_free(archive_scanner *self);
