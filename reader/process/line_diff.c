#include "reader/process/line_diff.h"

#include "base/arena.h"
#include "reader/difference.h"

// Past this many changed lines, all between the common start and the common end counts as changed.
enum { EDITS_MAX = 2000 };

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

// Myers, "An O(ND) Difference Algorithm and Its Variations", from the end of the texts towards their start.
// `reached[edits][added]` is how many of the old lines can be got through with that many edits, of which
// that many are additions.
static bool ends_by_adding(uint32_t *const *reached, size_t edits, size_t added) {
    return added == edits || (added && reached[edits - 1][added] < reached[edits - 1][added - 1]);
}

// How far it is just after its last edit.
static size_t find_start(uint32_t *const *reached, size_t edits, size_t added) {
    return !edits                                  ? 0
           : ends_by_adding(reached, edits, added) ? reached[edits - 1][added - 1]
                                                   : reached[edits - 1][added] + 1;
}

// Each run of changed lines has its removals first.
static void put_path(uint32_t *const *reached, size_t edits, size_t added, buffer *out) {
    for (size_t waiting = 0;; edits--) {
        size_t common = reached[edits][added] - find_start(reached, edits, added);
        if (common || !edits) {
            repeat('+', waiting, out);
            repeat(' ', common, out);
            waiting = 0;
        }
        if (!edits)
            return;
        if (ends_by_adding(reached, edits, added))
            added--, waiting++;
        else
            buffer_put_byte(out, '-');
    }
}

static status put_middle(arena *memory, lines a, lines b, buffer *out) {
    uint32_t *reached[EDITS_MAX];
    for (size_t edits = 0; edits < EDITS_MAX && a.count && b.count; edits++) {
        reached[edits] = arena_allocate(memory, (edits + 1) * sizeof **reached);
        if (!reached[edits])
            return failure_memory();
        for (size_t added = 0; added <= edits; added++) {
            size_t x = find_start(reached, edits, added), y = x + 2 * added - edits;
            while (x < a.count && y < b.count &&
                   slice_equal(a.items[a.count - 1 - x], b.items[b.count - 1 - y]))
                x++, y++;
            reached[edits][added] = (uint32_t)x;
            if (x == a.count && y == b.count) {
                put_path(reached, edits, added, out);
                return STATUS_OK;
            }
        }
    }
    repeat('-', a.count, out);
    repeat('+', b.count, out);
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
