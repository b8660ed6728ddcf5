#include "base/clock.h"

#include "base/ascii.h"

#include <time.h>

static const struct {
    const char *name;
    milliseconds length;
} units[] = {{"w", DAYS(7)},    {"d", DAYS(1)},    {"h", HOURS(1)},
             {"m", MINUTES(1)}, {"s", SECONDS(1)}, {"ms", 1}};

static milliseconds read_clock(clockid_t which) {
    struct timespec now = {0};
    clock_gettime(which, &now);
    return SECONDS(now.tv_sec) + now.tv_nsec / 1000000;
}

milliseconds clock_wall(void) {
    return read_clock(CLOCK_REALTIME);
}

milliseconds clock_steady(void) {
    return read_clock(CLOCK_MONOTONIC);
}

static slice take_while_digit(slice *text, bool digit) {
    size_t length = 0;
    while (length < text->length && ascii_is_digit(text->data[length]) == digit)
        length++;
    return slice_take(text, length);
}

// Reads `separator`, then exactly `width` digits.
static bool take_field(slice *text, slice separator, size_t width, uint64_t most, int *out) {
    uint64_t value = 0;
    if (!slice_skip(text, separator) || text->length < width ||
        !slice_to_number(slice_take(text, width), most, &value))
        return false;
    *out = (int)value;
    return true;
}

static bool take_date(slice *text, milliseconds *out) {
    int year = 0, month = 0, day = 0;
    if (!take_field(text, SLICE(""), 4, 9999, &year) || !take_field(text, SLICE("-"), 2, 12, &month) ||
        !take_field(text, SLICE("-"), 2, 31, &day))
        return false;
    struct tm date = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
    *out = SECONDS(timegm(&date));
    return year >= 1970 && date.tm_mon == month - 1; // timegm moves 30 February into March
}

static bool take_hours_and_minutes(slice *text, milliseconds *out) {
    int hours = 0, minutes = 0;
    if (!take_field(text, SLICE(""), 2, 23, &hours) || !take_field(text, SLICE(":"), 2, 59, &minutes))
        return false;
    *out = HOURS(hours) + MINUTES(minutes);
    return true;
}

static bool take_time_of_day(slice *text, milliseconds *out) {
    int seconds = 0;
    if (!slice_is_any_case(slice_take(text, 1), "T") || !take_hours_and_minutes(text, out) ||
        !take_field(text, SLICE(":"), 2, 60, &seconds))
        return false;
    *out += SECONDS(seconds);
    if (slice_skip(text, SLICE("."))) {
        slice fraction = take_while_digit(text, true);
        for (milliseconds weight = 100; weight && fraction.length; weight /= 10)
            *out += (slice_take(&fraction, 1).data[0] - '0') * weight;
    }
    slice zone = slice_take(text, 1);
    milliseconds offset = 0;
    if (!slice_is_any_case(zone, "Z") &&
        !((slice_is(zone, "+") || slice_is(zone, "-")) && take_hours_and_minutes(text, &offset)))
        return false;
    *out += slice_is(zone, "-") ? offset : -offset;
    return true;
}

status clock_parse_time(slice text, milliseconds *out) {
    slice rest = text;
    milliseconds date = 0, time_of_day = 0;
    if (!take_date(&rest, &date) || (rest.length && !take_time_of_day(&rest, &time_of_day)) || rest.length)
        return failure(STATUS_INVALID, "\"%.*s\" is not a time; write one like 2027-01-31T18:00:00Z",
                       SLICE_ARGS(text));
    *out = date + time_of_day;
    return STATUS_OK;
}

void clock_format_time(milliseconds time, bool with_fraction, buffer *out) {
    time_t seconds = time / 1000;
    struct tm parts = {0};
    gmtime_r(&seconds, &parts);
    char text[40];
    buffer_put(out, (slice){text, strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", &parts)});
    if (with_fraction) {
        buffer_put_byte(out, '.');
        for (milliseconds weight = 100; weight; weight /= 10)
            buffer_put_byte(out, (char)('0' + time / weight % 10));
    }
    buffer_put_byte(out, 'Z');
}

static milliseconds unit_length(slice name) {
    for (size_t i = 0; i < COUNT(units); i++)
        if (slice_is_any_case(name, units[i].name))
            return units[i].length;
    return 0;
}

status clock_parse_duration(slice text, milliseconds *out) {
    milliseconds total = 0;
    slice rest = text;
    do {
        uint64_t count = 0;
        bool counted = slice_to_number(take_while_digit(&rest, true), 1000000000, &count);
        milliseconds unit = unit_length(take_while_digit(&rest, false));
        total += (milliseconds)count * unit;
        if (!counted || !unit || total > DAYS(36500))
            return failure(STATUS_INVALID, "\"%.*s\" is not a duration; write one like 90s, 15m, 1h or 7d",
                           SLICE_ARGS(text));
    } while (rest.length);
    *out = total;
    return STATUS_OK;
}

void clock_format_duration(milliseconds duration, buffer *out) {
    size_t unit = 1; // weeks read worse than days
    while (unit + 1 < COUNT(units) && duration < units[unit].length)
        unit++;
    buffer_printf(out, "%lld%s", (long long)(duration / units[unit].length), units[unit].name);
}
