#include "reader/process/line_diff.h"

#include "base/arena.h"
#include "reader/difference.h"

// Past this many pairs of lines, all between the common start and the common end counts as changed.
enum { PAIRS_MAX = 4 << 20 };

typedef struct {
    slice *items;
    size_t count;
} lines;

static status split(arena *memory, slice text, lines *out) {
    while (text.length) {
        out->items = arena_grow(memory, out->items, out->count, sizeof *out->items);
        if (!out->items)
            return failure_memory();
        out->items[out->count++] = difference_take_line(&text);
    }
    return STATUS_OK;
}

static void repeat(char mark, size_t count, buffer *out) {
    while (count--)
        buffer_put_byte(out, mark);
}

// By the longest common subsequence. `common` has its length for each pair of tails.
static status put_middle(arena *memory, lines a, lines b, buffer *out) {
    size_t i = 0, j = 0, width = b.count + 1;
    if ((a.count + 1) * width <= PAIRS_MAX) {
        uint16_t *common = arena_allocate(memory, (a.count + 1) * width * sizeof *common);
        if (!common)
            return failure_memory();
        for (size_t x = a.count; x--;)
            for (size_t y = b.count, at = x * width + y; at--, y--;)
                common[at] = (uint16_t)(slice_equal(a.items[x], b.items[y])
                                            ? common[at + width + 1] + 1U
                                            : size_max(common[at + width], common[at + 1]));
        while (i < a.count && j < b.count) {
            size_t at = i * width + j;
            char mark = (char)(slice_equal(a.items[i], b.items[j])    ? ' '
                               : common[at + width] >= common[at + 1] ? '-'
                                                                      : '+');
            buffer_put_byte(out, mark);
            i += mark != '+';
            j += mark != '-';
        }
    }
    repeat('-', a.count - i, out);
    repeat('+', b.count - j, out);
    return STATUS_OK;
}

status line_diff_pack(slice before, slice after, buffer *out) {
    CLEANUP(arena_free) arena memory = {0};
    lines a = {0}, b = {0};
    TRY(split(&memory, before, &a));
    TRY(split(&memory, after, &b));
    size_t ending = 0;
    for (; a.count && b.count && slice_equal(*a.items, *b.items); a.items++, b.items++, a.count--, b.count--)
        buffer_put_byte(out, ' ');
    for (; a.count && b.count && slice_equal(a.items[a.count - 1], b.items[b.count - 1]);
         a.count--, b.count--)
        ending++;
    TRY(put_middle(&memory, a, b, out));
    repeat(' ', ending, out);
    return STATUS_OK;
}
