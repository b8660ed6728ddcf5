#include "base/names/glob.h"

#include "base/ascii.h"
#include "base/names/path_reading.h"

typedef struct {
    match_purpose purpose;
    bool has_escapes;
} glob_style;

// Removes one character from `text`, which is not empty.
static char take_character(slice *text, glob_style style) {
    char c = slice_take(text, 1).data[0];
    if (style.has_escapes && c == '%' && text->length >= 2) {
        int high = ascii_hex_value(text->data[0]), low = ascii_hex_value(text->data[1]);
        if (high >= 0 && low >= 0) {
            c = (char)(high * 16 + low);
            *text = slice_after(*text, 2);
        }
    }
    return (char)(style.purpose == MATCH_TO_RESTRICT ? ascii_lower(c) : c);
}

// Stars work alike among a segment's characters and among a path's segments.
typedef struct {
    bool (*take_star)(slice *pattern);
    // Removes one item from each, and tells whether they match.
    bool (*take_pair)(slice *pattern, slice *text, glob_style style);
    void (*skip)(slice *text, glob_style style);
} glob_level;

// Only the latest star is ever tried again, so the cost is at most the product of the lengths.
static bool glob(const glob_level *level, slice pattern, slice text, glob_style style) {
    slice after_star = {0}, unclaimed = {0};
    while (pattern.length || text.length) {
        if (level->take_star(&pattern)) {
            if (!pattern.length)
                return true;
            after_star = pattern;
            unclaimed = text;
        } else if (!pattern.length || !text.length || !level->take_pair(&pattern, &text, style)) {
            if (!unclaimed.length)
                return false;
            level->skip(&unclaimed, style);
            pattern = after_star;
            text = unclaimed;
        }
    }
    return true;
}

static bool take_single_star(slice *pattern) {
    return slice_skip(pattern, SLICE("*"));
}

static bool take_characters(slice *pattern, slice *text, glob_style style) {
    return take_character(pattern, style) == take_character(text, style);
}

static void skip_character(slice *text, glob_style style) {
    take_character(text, style);
}

static const glob_level characters = {take_single_star, take_characters, skip_character};

static bool take_double_star(slice *pattern) {
    return (slice_is(*pattern, "/**") || slice_starts_with(*pattern, SLICE("/**/"))) &&
           slice_skip(pattern, SLICE("/**"));
}

static bool take_segments(slice *pattern, slice *path, glob_style style) {
    slice wanted = path_take_segment(pattern), segment = path_take_segment(path);
    return segment.length ? glob(&characters, wanted, segment, style) : !wanted.length;
}

static void skip_segment(slice *path, glob_style style) {
    (void)style;
    path_take_segment(path);
}

static const glob_level segments = {take_double_star, take_segments, skip_segment};

bool glob_has_text(slice pattern, slice text, match_purpose purpose) {
    return glob(&characters, pattern, text, (glob_style){purpose, false});
}

bool glob_list_has(slice patterns, slice text, match_purpose purpose) {
    while (patterns.length)
        if (glob_has_text(slice_cut(&patterns, ','), text, purpose))
            return true;
    return false;
}

bool glob_has_segments(slice pattern, slice text, match_purpose purpose) {
    return glob(&segments, pattern, text, (glob_style){purpose, false});
}

bool glob_has_path(slice pattern, slice path, match_purpose purpose) {
    return glob(&segments, pattern, path, (glob_style){purpose, true});
}

status glob_check_segments(slice pattern) {
    while (pattern.length) {
        slice segment = slice_cut(&pattern, '/');
        if (segment.length > 2 && slice_find(segment, SLICE("**")) != SLICE_NOWHERE)
            return failure(STATUS_INVALID,
                           "** stands for whole segments; write it between slashes, like /a/**");
    }
    return STATUS_OK;
}
