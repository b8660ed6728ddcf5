#include "vault/match/needles.h"

#include "base/arena.h"
#include "base/ascii.h"
#include "base/random.h"
#include "base/simd/simd.h"
#include "vault/match/escapes.h"

#include <openssl/crypto.h>

enum { GRAM_MAX = 8, STRIDE_MAX = 16, BUCKET_BITS_MIN = 8, SPARSE_BITS_MAX = 11, TIER_COUNT = 2 };

// A few bytes from inside a needle. Each needle gives `stride` grams that start at consecutive offsets, so a
// search that looks at every stride-th offset of the text meets exactly one of them.
typedef struct gram {
    uint64_t bytes;
    const needle *source;
    size_t offset;
    const struct gram *next;
} gram;

// Needles that are searched for in one pass, whose stride the shortest sets. Those that are shorter than a
// whole gram have a pass of their own, since a narrower gram would tell more about the rest.
typedef struct {
    size_t count, shortest, width, stride;
    uint64_t mask;
    // Each has every gram. The second is asked only about what passes the first, and the buckets only about
    // what passes both.
    simd_filter filters[2];
    const gram **buckets;
} tier;

struct needle_set {
    arena memory;
    needle *items;
    size_t count;
    tier tiers[TIER_COUNT];
    tier core_tiers[TIER_COUNT]; // see needs_core_grams
    gram *coreless;              // a list, with only `source` set
    needle_shape shape;
};

typedef enum { CLASS_KEY, CLASS_PUNCTUATION, CLASS_BLANK, CLASS_OTHER, CLASS_COUNT } character_class;

static character_class class_of(char c) {
    if (ascii_is_alphanumeric(c) || slice_contains(SLICE("-_.~+/=%\\"), c))
        return CLASS_KEY;
    if (ascii_is_visible(c))
        return CLASS_PUNCTUATION;
    return ascii_is_blank(c) ? CLASS_BLANK : CLASS_OTHER;
}

static slice private_part(const needle *item) {
    return slice_after(item->text, item->public_length);
}

// Whether a needle's core needs grams of its own in `core_tiers`. If not, the needle's grams in `tiers[0]`
// lie within its core, and a search for cores uses those.
static bool needs_core_grams(const needle *item) {
    bool ends_alike = item->core.data + item->core.length == item->text.data + item->text.length;
    return item->core.length && (!ends_alike || item->core.length < GRAM_MAX + STRIDE_MAX - 1);
}

static tier *tier_of(tier *tiers, slice part) {
    return &tiers[part.length < GRAM_MAX];
}

static void count_part(tier *tiers, slice part) {
    tier *home = tier_of(tiers, part);
    home->shortest = home->count++ ? size_min(home->shortest, part.length) : part.length;
}

static uint64_t load_bytes(const char *at, size_t count) {
    uint64_t word = 0;
    for (size_t i = 0; i < count; i++)
        word |= (uint64_t)(uint8_t)at[i] << (8 * i);
    return word;
}

static const gram **bucket_of(const tier *self, uint64_t bytes) {
    return &self->buckets[bytes * self->filters[0].multiplier >> self->filters[0].shift];
}

status needle_set_new(needle_set **out) {
    *out = calloc(1, sizeof **out);
    return *out ? STATUS_OK : failure_memory();
}

status needle_set_add(needle_set *self, const needle *item) {
    if (item->text.length == 0)
        return STATUS_OK;
    needle copy = *item;
    if (copy.public_length >= copy.text.length)
        copy.public_length = 0;
    TRY(arena_copy(&self->memory, item->text, &copy.text));
    TRY(arena_copy(&self->memory, item->replacement, &copy.replacement));
    copy.core = escapes_core(copy.text, copy.public_length);
    needle *items = arena_grow(&self->memory, self->items, self->count, sizeof *items);
    if (!items)
        return failure_memory();
    self->items = items;
    items[self->count++] = copy;
    count_part(self->tiers, private_part(&copy));
    if (needs_core_grams(&copy))
        count_part(self->core_tiers, copy.core);
    return STATUS_OK;
}

void needle_set_round_up(needle_set *self, size_t longest) {
    self->shape.longest = size_max(self->shape.longest, longest);
}

static status tier_allocate(tier *self, arena *memory) {
    if (!self->count)
        return STATUS_OK;
    self->width = size_min(self->shortest, GRAM_MAX);
    self->stride = size_min(self->shortest - self->width + 1, STRIDE_MAX);
    self->mask = UINT64_MAX >> (8 * (GRAM_MAX - self->width));

    unsigned bits = BUCKET_BITS_MIN;
    while ((size_t)2 << bits < self->count * self->stride)
        bits++;
    // A sparse filter is seldom passed by chance, and is worth having while it fits the processor's cache.
    bits = (unsigned)size_max(bits, size_min(bits + 3, SPARSE_BITS_MAX));
    for (simd_filter *each = self->filters; each < self->filters + COUNT(self->filters); each++) {
        random_fill(&each->multiplier, sizeof each->multiplier);
        // The zeros at its low end drop the bytes of a word that lie beyond a narrow gram.
        each->multiplier = (each->multiplier | 1) << (8 * (GRAM_MAX - self->width));
        each->shift = 64 - bits;
        if (!(each->cells = arena_allocate(memory, sizeof(uint64_t) << bits)))
            return failure_memory();
    }
    self->buckets = arena_allocate(memory, sizeof(gram *) << bits);
    return self->buckets ? STATUS_OK : failure_memory();
}

// `part` is within the needle's text. Grams come from its end, since keys of one kind often start alike.
static status insert_part(tier *tiers, arena *memory, const needle *item, slice part) {
    tier *self = tier_of(tiers, part);
    gram *grams = arena_allocate(memory, self->stride * sizeof *grams);
    if (!grams)
        return failure_memory();
    for (size_t i = 0; i < self->stride; i++) {
        size_t offset = (size_t)(part.data - item->text.data) + part.length - self->width - i;
        uint64_t bytes = load_bytes(item->text.data + offset, self->width);
        const gram **bucket = bucket_of(self, bytes);
        grams[i] = (gram){bytes, item, offset, *bucket};
        *bucket = &grams[i];
        for (size_t which = 0; which < COUNT(self->filters); which++)
            simd_filter_add(&self->filters[which], bytes);
    }
    return STATUS_OK;
}

static void measure_shape(needle_set *self) {
    needle_shape *shape = &self->shape;
    bool present[CLASS_COUNT] = {[CLASS_KEY] = true};
    for (size_t i = 0; i < self->count; i++) {
        slice text = self->items[i].text;
        shape->shortest = i ? size_min(shape->shortest, text.length) : text.length;
        shape->longest = size_max(shape->longest, text.length);
        for (size_t at = 0; at < text.length; at++) {
            present[class_of(text.data[at])] = true;
            shape->has_short_escapes |=
                !ascii_is_alphanumeric(text.data[at]) && escapes_has_short(text.data[at]);
        }
    }
    for (size_t byte = 0; byte < COUNT(shape->may_hold); byte++)
        shape->may_hold[byte] = present[class_of((char)byte)];
}

static status insert_needle(needle_set *self, const needle *item) {
    TRY(insert_part(self->tiers, &self->memory, item, private_part(item)));
    if (item->core.length)
        return needs_core_grams(item) ? insert_part(self->core_tiers, &self->memory, item, item->core)
                                      : STATUS_OK;
    gram *entry = arena_allocate(&self->memory, sizeof *entry);
    if (!entry)
        return failure_memory();
    *entry = (gram){.source = item, .next = self->coreless};
    self->coreless = entry;
    return STATUS_OK;
}

status needle_set_index(needle_set *self) {
    for (size_t i = 0; i < TIER_COUNT; i++) {
        TRY(tier_allocate(&self->tiers[i], &self->memory));
        TRY(tier_allocate(&self->core_tiers[i], &self->memory));
    }
    for (size_t i = 0; i < self->count; i++)
        TRY(insert_needle(self, &self->items[i]));
    measure_shape(self);
    return STATUS_OK;
}

typedef struct {
    bool wants_cores;
    needle_visitor *visit;
    void *context;
} query;

// `bytes` are those at `at`.
static void tier_check(const tier *self, slice text, size_t at, uint64_t bytes, const query *asked) {
    for (const gram *each = *bucket_of(self, bytes); each; each = each->next) {
        if (each->bytes != bytes)
            continue;
        slice wanted = asked->wants_cores ? each->source->core : each->source->text;
        size_t lead = (size_t)(wanted.data - each->source->text.data);
        if (!wanted.length || each->offset < lead || each->offset - lead > at)
            continue;
        size_t start = at - (each->offset - lead);
        if (wanted.length <= text.length - start &&
            CRYPTO_memcmp(text.data + start, wanted.data, wanted.length) == 0)
            asked->visit(asked->context, each->source, start);
    }
}

static void tier_search(const tier *self, slice text, const query *asked) {
    size_t at = 0, stride = self->stride;
    size_t left = text.length < GRAM_MAX ? 0 : (text.length - GRAM_MAX) / stride + 1; // whole words
    for (size_t count; (count = size_min(left, SIMD_SAMPLES_MAX)); left -= count, at += count * stride)
        for (uint64_t passed = simd->sample(&self->filters[0], text.data + at, stride, count); passed;) {
            size_t from_last = (size_t)(63 - __builtin_clzll(passed));
            passed ^= UINT64_C(1) << from_last;
            size_t place = at + (count - 1 - from_last) * stride;
            uint64_t word = simd_load_word(text.data + place);
            if (simd_filter_has(&self->filters[1], word))
                tier_check(self, text, place, word & self->mask, asked);
        }
    for (; at + self->width <= text.length; at += stride)
        tier_check(self, text, at, load_bytes(text.data + at, self->width), asked);
}

static void search_tiers(const tier *tiers, size_t count, slice text, const query *asked) {
    for (const tier *each = tiers; each < tiers + count; each++)
        if (each->count && (asked->wants_cores || text.length >= each->shortest))
            tier_search(each, text, asked);
}

void needle_set_search(const needle_set *self, slice text, needle_visitor *visit, void *context) {
    search_tiers(self->tiers, TIER_COUNT, text, &(query){false, visit, context});
}

void needle_set_search_cores(const needle_set *self, slice text, needle_visitor *visit, void *context) {
    search_tiers(self->tiers, 1, text, &(query){true, visit, context});
    search_tiers(self->core_tiers, TIER_COUNT, text, &(query){true, visit, context});
    for (const gram *each = self->coreless; each; each = each->next)
        visit(context, each->source, 0);
}

const needle_shape *needle_set_shape(const needle_set *self) {
    return &self->shape;
}

void needle_set_free(needle_set *self) {
    if (!self)
        return;
    arena_free(&self->memory);
    free(self);
}
