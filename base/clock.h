// Times and durations, all in milliseconds, and how people write them.
#pragma once

#include "base/buffer.h"

typedef int64_t milliseconds;

#define SECONDS(count) ((milliseconds)(count)*1000)
#define MINUTES(count) (SECONDS(count) * 60)
#define HOURS(count) (MINUTES(count) * 60)
#define DAYS(count) (HOURS(count) * 24)

// Since 1970. For records and expiry dates.
milliseconds clock_wall(void);
// Never jumps. For time-outs.
milliseconds clock_steady(void);

// RFC 3339, or a date alone, which means its first moment in UTC.
MUST_USE status clock_parse_time(slice text, milliseconds *out);
// RFC 3339 in UTC: 2027-01-31T18:00:00Z, or 2027-01-31T18:00:00.000Z.
void clock_format_time(milliseconds time, bool with_fraction, buffer *out);

// Numbers with the units ms, s, m, h, d or w: 90s, 1h30m.
MUST_USE status clock_parse_duration(slice text, milliseconds *out);
// Rounded down to its largest unit: 45s, 3h.
void clock_format_duration(milliseconds duration, buffer *out);
