#include "proxy/policy/index/wildcard_tree.h"

static wildcard_tree *find_child(const wildcard_tree *self, char first) {
    wildcard_tree *each = self->child;
    while (each && each->label.data[0] != first)
        each = each->sibling;
    return each;
}

static wildcard_tree *add_child(wildcard_tree *self, slice label, arena *memory) {
    wildcard_tree *added = arena_allocate(memory, sizeof *added);
    if (!added || arena_copy(memory, label, &added->label))
        return NULL;
    added->sibling = self->child;
    return self->child = added;
}

// Leaves the node the first `length` bytes of its label, and moves all that it held to a new child.
static bool split(wildcard_tree *self, size_t length, arena *memory) {
    wildcard_tree *lower = arena_allocate(memory, sizeof *lower);
    if (!lower)
        return false;
    *lower = *self;
    lower->label = slice_after(self->label, length);
    lower->sibling = NULL;
    *self = (wildcard_tree){slice_head(self->label, length), .child = lower, .sibling = self->sibling};
    return true;
}

static wildcard_tree *place_literal(wildcard_tree *node, slice literal, arena *memory) {
    while (literal.length) {
        wildcard_tree *next = find_child(node, literal.data[0]);
        if (!next)
            return add_child(node, literal, memory);
        size_t same = 1;
        while (same < size_min(literal.length, next->label.length) &&
               literal.data[same] == next->label.data[same])
            same++;
        if (same < next->label.length && !split(next, same, memory))
            return NULL;
        literal = slice_after(literal, same);
        node = next;
    }
    return node;
}

void **wildcard_tree_place(wildcard_tree *self, slice key, arena *memory) {
    wildcard_tree *node = self;
    while (node && key.length) {
        if (key.data[0] != TREE_WILDCARD) {
            node = place_literal(node, slice_take(&key, slice_find_byte(key, TREE_WILDCARD)), memory);
            continue;
        }
        while (key.length && key.data[0] == TREE_WILDCARD)
            slice_take(&key, 1);
        if (!node->after_wildcard)
            node->after_wildcard = arena_allocate(memory, sizeof *node);
        node = node->after_wildcard;
    }
    return node ? &node->value : NULL;
}

// Each wildcard is tried once, from where the text first reaches it. A later start could match nothing more.
typedef struct {
    struct {
        const wildcard_tree *node;
        slice rest;
    } reached[TREE_MATCHES_MAX];
    size_t count;
    tree_matches *found;
} search;

static bool note_wildcard(search *self, const wildcard_tree *node, slice rest) {
    for (size_t i = 0; i < self->count; i++)
        if (self->reached[i].node == node)
            return true;
    if (self->count == COUNT(self->reached))
        return false;
    self->reached[self->count].node = node;
    self->reached[self->count++].rest = rest;
    return true;
}

static bool note_value(tree_matches *self, void *value) {
    for (size_t i = 0; i < self->count; i++)
        if (self->values[i] == value)
            return true;
    if (self->count == COUNT(self->values))
        return false;
    self->values[self->count++] = value;
    return true;
}

static bool follow_literals(search *self, const wildcard_tree *node, slice rest) {
    do {
        if (node->after_wildcard && !note_wildcard(self, node->after_wildcard, rest))
            return false;
        if (!rest.length)
            return !node->value || note_value(self->found, node->value);
        node = find_child(node, rest.data[0]);
    } while (node && slice_skip(&rest, node->label));
    return true;
}

bool wildcard_tree_find(const wildcard_tree *self, slice text, tree_matches *out) {
    search state;
    state.count = 0;
    state.found = out;
    if (!follow_literals(&state, self, text))
        return false;
    for (size_t i = 0; i < state.count; i++) {
        const wildcard_tree *node = state.reached[i].node;
        slice rest = state.reached[i].rest;
        size_t field = size_min(slice_find_byte(rest, TREE_SEPARATOR), rest.length);
        // Most wildcards end their field, and so take all of it.
        bool ends_field =
            !node->child || (node->child->label.data[0] == TREE_SEPARATOR && !node->child->sibling);
        for (size_t taken = ends_field ? field : 0; taken <= field; taken++)
            if (!follow_literals(&state, node, slice_after(rest, taken)))
                return false;
    }
    return true;
}
