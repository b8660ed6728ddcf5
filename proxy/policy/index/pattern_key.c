#include "proxy/policy/index/pattern_key.h"

#include "base/ascii.h"
#include "proxy/policy/index/wildcard_tree.h"

enum { TAME_STEPS = 50000 }; // half of the limit in base/pattern.c

typedef struct {
    slice rest;
    buffer key;
    unsigned depth; // of groups
    // A search tries at most `ways` combinations of choices, and takes a step at each of `choices` places.
    size_t ways, choices;
} reader;

static void note_choice(reader *self, size_t ways) {
    self->ways = size_min(self->ways * ways, TAME_STEPS + 1);
    self->choices++;
}

// Whether a backslash and this character mean one of a set of characters, and take no argument.
static bool is_class_escape(char c) {
    return slice_contains(SLICE("dDwWsS"), c);
}

// After its "[".
static bool skip_class(slice *rest) {
    slice_skip(rest, SLICE("^"));
    slice_skip(rest, SLICE("]"));
    while (rest->length && !slice_contains(SLICE("[]"), rest->data[0])) {
        if (slice_skip(rest, SLICE("\\")) &&
            (!rest->length || (ascii_is_alphanumeric(rest->data[0]) && !is_class_escape(rest->data[0]))))
            return false;
        slice_take(rest, 1);
    }
    return slice_skip(rest, SLICE("]"));
}

// Gives the character that the next item must match, or TREE_WILDCARD. False for syntax that is not read
// here.
static bool take_item(reader *self, char *out) {
    char c = slice_take(&self->rest, 1).data[0];
    *out = TREE_WILDCARD;
    switch (c) {
    case '\\':
        if (!self->rest.length)
            return false;
        c = slice_take(&self->rest, 1).data[0];
        if (ascii_is_alphanumeric(c))
            return is_class_escape(c);
        break;
    case '[':
        return skip_class(&self->rest);
    case '(':
        self->depth++;
        note_choice(self, 1);
        slice_skip(&self->rest, SLICE("?:"));
        return self->rest.length && !slice_contains(SLICE("?*"), self->rest.data[0]);
    case ')':
        return self->depth-- > 0;
    case '|':
        note_choice(self, 2);
        return self->depth > 0;
    default:
        if (slice_contains(SLICE(".^$"), c))
            return true;
        if (slice_contains(SLICE("*+?{"), c))
            return false;
    }
    *out = ascii_lower(c);
    return true;
}

// Removes a quantifier, if one is next, and gives how many different counts it allows. Else 0.
static size_t take_quantifier(slice *rest) {
    size_t counts = PATTERN_KEY_NAME_MAX + 1;
    slice after = *rest;
    if (slice_skip(&after, SLICE("{"))) {
        slice bounds = slice_contains(after, '}') ? slice_cut(&after, '}') : SLICE("");
        slice most = bounds, least = slice_cut(&most, ',');
        if (!least.length || !slice_all(least, ascii_is_digit) || !slice_all(most, ascii_is_digit))
            return 0;
        counts = least.length == bounds.length ? 1 : counts;
    } else if (slice_skip(&after, SLICE("?"))) {
        counts = 2;
    } else if (!slice_skip(&after, SLICE("*")) && !slice_skip(&after, SLICE("+"))) {
        return 0;
    }
    if (!slice_skip(&after, SLICE("?")))
        slice_skip(&after, SLICE("+"));
    *rest = after;
    return counts;
}

static bool read_items(reader *self) {
    while (self->rest.length) {
        bool ends_group = self->rest.data[0] == ')';
        char required = TREE_WILDCARD;
        if (!take_item(self, &required))
            return false;
        bool is_optional = slice_starts_with(self->rest, SLICE("?"));
        size_t counts = take_quantifier(&self->rest);
        // A group that repeats makes its choices afresh each time.
        if (counts)
            note_choice(self, ends_group && !is_optional ? TAME_STEPS : counts);
        buffer_put_byte(&self->key, (char)(counts || self->depth ? TREE_WILDCARD : required));
    }
    return true;
}

void pattern_key_put(slice text, match_purpose purpose, buffer *out) {
    reader self = {.rest = text, .ways = 1};
    // A pattern is anchored anyway.
    slice_skip(&self.rest, SLICE("^"));
    if (slice_ends_with(self.rest, SLICE("$")) && !slice_ends_with(self.rest, SLICE("\\$")))
        self.rest.length--;
    slice key = read_items(&self) && !self.key.failed ? buffer_view(&self.key) : SLICE("");
    // No search runs away before it has passed the literal start.
    bool may_run_away = purpose == MATCH_TO_RESTRICT && self.ways * (self.choices + 1) > TAME_STEPS;
    buffer_put(out, may_run_away ? slice_head(key, slice_find_byte(key, TREE_WILDCARD)) : key);
    if (may_run_away || !key.length)
        buffer_put_byte(out, TREE_WILDCARD);
    buffer_free(&self.key);
}
