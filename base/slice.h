// A borrowed run of bytes. It owns nothing and need not end in NUL. No function here reads past its length.
#pragma once

#include "base/language.h"

#include <string.h>

typedef struct {
    const char *data;
    size_t length;
} slice;

#define SLICE(literal) ((slice){"" literal, sizeof(literal) - 1})
// The arguments for "%.*s".
#define SLICE_ARGS(text) (int)(text).length, (text).data ? (text).data : ""
#define SLICE_NOWHERE SIZE_MAX

// NULL gives the empty slice.
static inline slice slice_of(const char *text) {
    return (slice){text, text ? strlen(text) : 0};
}

static inline slice slice_bytes(const void *data, size_t length) {
    return (slice){data, length};
}

// The first `count` bytes, or all if there are fewer.
static inline slice slice_head(slice self, size_t count) {
    return (slice){self.data, size_min(count, self.length)};
}

// What follows the first `count` bytes.
static inline slice slice_after(slice self, size_t count) {
    count = size_min(count, self.length);
    return count ? (slice){self.data + count, self.length - count} : self;
}

// Removes and returns the first `count` bytes.
static inline slice slice_take(slice *self, size_t count) {
    slice head = slice_head(*self, count);
    *self = slice_after(*self, count);
    return head;
}

static inline bool slice_equal(slice a, slice b) {
    return a.length == b.length && (b.length == 0 || memcmp(a.data, b.data, a.length) == 0);
}

static inline bool slice_is(slice self, const char *text) {
    return slice_equal(self, slice_of(text));
}

bool slice_equal_any_case(slice a, slice b);

static inline bool slice_is_any_case(slice self, const char *text) {
    slice other = slice_of(text);
    return self.length == other.length && slice_equal_any_case(self, other);
}

bool slice_starts_with(slice self, slice prefix);
bool slice_ends_with(slice self, slice suffix);
// Removes `prefix`, and tells whether it was there.
bool slice_skip(slice *self, slice prefix);
// The offset of the first occurrence, or SLICE_NOWHERE.
size_t slice_find_byte(slice self, char byte);
size_t slice_find(slice self, slice needle);
bool slice_contains(slice self, char byte);
// True for the empty slice.
bool slice_all(slice self, bool (*test)(char));
// Removes and returns the bytes at the start that pass the test.
slice slice_take_while(slice *self, bool (*test)(char));
// Without leading and trailing spaces and tabs.
slice slice_trim(slice self);
// Without one final LF or CRLF.
slice slice_without_line_end(slice self);
// Removes and returns what precedes the first `separator`, which is dropped. Takes all if there is none.
slice slice_cut(slice *self, char separator);
// Likewise for the last `separator`, but takes nothing if there is none.
slice slice_cut_last(slice *self, char separator);
// Removes and returns the next run of bytes that are not blank. Empty at the end.
slice slice_next_word(slice *self);
// Whether a comma-separated list has this item, in any case.
bool slice_list_has(slice list, slice item);
// Reads decimal digits and nothing else, up to `most`.
MUST_USE bool slice_to_number(slice self, uint64_t most, uint64_t *out);
