// Each job of reader/reader.h: gives a request to its parser, and lays out what that finds. No I/O.
#pragma once

#include "reader/reader.h"

// `request` is without the length before it. Appends the records.
MUST_USE status reader_do_job(slice request, buffer *out);
