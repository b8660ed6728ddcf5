// Finds any of many byte strings in a text, at a cost that does not grow with their number.
//
// Timing tells nothing about a needle to someone who knows only its public prefix: the search samples groups
// of eight bytes from beyond that prefix, and compares a candidate in constant time.
#pragma once

#include "base/buffer.h"

// The bits that a base64 needle owns in the character just before or after it, and what replaces them.
typedef struct {
    uint8_t mask, bits;
} needle_edge;

typedef struct {
    slice text;
    slice replacement;    // no longer than `text`
    size_t public_length; // how much of the start of `text` anyone may know
    const void *owner;
    bool is_verbatim; // the owner's own bytes, not an encoding or a part of them
    bool is_url_safe; // which base64 alphabet the edges are in
    needle_edge before, after;
    size_t bytes_before, bytes_after; // of the value, if this is only a block from its middle
    slice core;                       // within `text`, as escapes_core gives it. The set fills it in.
} needle;

typedef struct needle_set needle_set;
typedef void needle_visitor(void *context, const needle *found, size_t offset);

MUST_USE status needle_set_new(needle_set **out);
// Copies the needle and its bytes. An empty one is ignored.
MUST_USE status needle_set_add(needle_set *self, const needle *item);
// Raises the shape's `longest` to at least this, where the true length would reveal something of
// a secret's characters.
void needle_set_round_up(needle_set *self, size_t longest);
// Call once, after the last needle is added and before any function below.
MUST_USE status needle_set_index(needle_set *self);
// Visits every occurrence, overlapping ones too, in no particular order.
void needle_set_search(const needle_set *self, slice text, needle_visitor *visit, void *context);
// The same for the needles' cores, with the offset of the core, and perhaps twice. A needle whose core is
// empty is visited once.
void needle_set_search_cores(const needle_set *self, slice text, needle_visitor *visit, void *context);

// All that a caller's behaviour may depend on: coarse facts about the needles as a whole.
typedef struct {
    size_t shortest, longest; // both 0 if there are no needles
    bool may_hold[256];       // whole classes of characters, never the single ones that needles have
    bool has_short_escapes;   // some needle has a character that escapes_has_short is true of
} needle_shape;

const needle_shape *needle_set_shape(const needle_set *self);
// Wipes it. Takes NULL.
void needle_set_free(needle_set *self);
