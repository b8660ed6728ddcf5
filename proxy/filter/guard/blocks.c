#include "proxy/filter/guard/blocks.h"

#include "base/ascii.h"
#include "proxy/filter/guard/decodings.h"

enum {
    BLOCK = 16,
    BLOCK_MIN = 12,
    CUT = 4, // how much of each end no block has, if the value is long enough
    CHANGES_MIN = 3,
    LABEL_MAX = 16,
};

typedef struct {
    needle_set *needles;
    slice known;
    const void *owner;
} cutter;

static int kind_of(char c) {
    return ascii_is_lower(c) ? 1 : ascii_is_upper(c) ? 2 : ascii_is_digit(c) ? 3 : 0;
}

// Words seldom change between small letters, capitals and digits.
static bool looks_random(slice text) {
    size_t changes = 0;
    for (int last = 0; text.length;) {
        int kind = kind_of(slice_take(&text, 1).data[0]);
        changes += kind && last && kind != last;
        last = kind ? kind : last;
    }
    return changes >= CHANGES_MIN;
}

// The length of what keys of one kind start with, such as sk_live_ or sk-ant-api03-: small letters, then at
// most two digits, then a dash or an underscore, any number of times.
static size_t label_length(slice value) {
    size_t length = 0;
    for (size_t at = 0, digits = 0; at < size_min(value.length, LABEL_MAX); at++) {
        char c = value.data[at];
        if ((c == '-' || c == '_') && at > length) {
            length = at + 1;
            digits = 0;
        } else if (ascii_is_digit(c) ? at == length || ++digits > 2 : !ascii_is_lower(c) || digits) {
            break;
        }
    }
    return length;
}

static status add_blocks(const cutter *self, slice value, size_t public_length) {
    size_t first = size_min(size_max(public_length, label_length(value)), value.length);
    size_t length = value.length - first;
    if (length < BLOCK_MIN + 2)
        return STATUS_OK;
    size_t inner = size_max(length - 2 * (size_t)CUT, BLOCK_MIN), size = size_min(inner, BLOCK);
    size_t count = inner / size;
    for (size_t at = first + (length - count * size) / 2; count; count--, at += size) {
        slice block = slice_head(slice_after(value, at), size);
        if (!looks_random(block) || slice_find(self->known, block) != SLICE_NOWHERE)
            continue;
        TRY(needle_set_add(self->needles, &(needle){.text = block,
                                                    .replacement = SLICE(""),
                                                    .owner = self->owner,
                                                    .bytes_before = at,
                                                    .bytes_after = value.length - at - size}));
    }
    return STATUS_OK;
}

static bool has(slice value, slice text) {
    return slice_find(value, text) != SLICE_NOWHERE;
}

// Much of a URL or a document is public, so only its long words count.
static status add_words(const cutter *self, slice value) {
    while (value.length) {
        size_t length = 0;
        while (length < value.length && value.data[length] != '/' && decodings_is_digit(value.data[length]))
            length++;
        if (length >= BLOCK + 2 * (size_t)CUT)
            TRY(add_blocks(self, slice_head(value, length), 0));
        slice_take(&value, length + 1);
    }
    return STATUS_OK;
}

status blocks_add(needle_set *needles, slice value, size_t public_length, slice known, const void *owner) {
    cutter self = {needles, known, owner};
    // Only the reader can tell the secret lines of a private key from the public ones.
    if (has(value, SLICE("-----BEGIN ")))
        return STATUS_OK;
    if (has(value, SLICE("://")) || slice_contains(value, '"') || !slice_all(value, ascii_is_visible))
        return add_words(&self, value);
    // Other tokens can have a JWT's header and claims.
    while (slice_starts_with(value, SLICE("eyJ")) && slice_contains(value, '.'))
        slice_cut(&value, '.');
    return add_blocks(&self, value, public_length);
}

// Blanking any other character could break the JSON or the form around the value.
static bool may_blank(char c) {
    return decodings_is_digit(c) || slice_contains(SLICE("!#$*.@^~"), c);
}

void blocks_widen(const needle *block, slice text, size_t *start, size_t *end) {
    for (size_t left = block->bytes_before; left && *start && may_blank(text.data[*start - 1]); left--)
        --*start;
    for (size_t left = block->bytes_after; left && *end < text.length && may_blank(text.data[*end]); left--)
        ++*end;
}
