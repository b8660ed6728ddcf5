#include "proxy/filter/guard/skim.h"

#include "proxy/filter/guard/decodings.h"
#include "vault/match/escapes.h"

// conf/key-patterns.txt states these, since each of its patterns must keep to them.
enum { PREFIX_NEAR = 8, PREFIX_FAR = 128, RUN_WITH_FAR_PREFIX = 40 };

skim skim_for(const prefix_set *prefixes, const needle_shape *parts, const needle_shape *values) {
    skim self = {.prefixes = prefixes, .margin = PREFIX_FAR};
    for (size_t byte = 0; byte < COUNT(self.may_hold); byte++)
        self.may_hold[byte] = parts->may_hold[byte] || values->may_hold[byte];
    // A stretch ends between words, which is enough unless a value has several.
    if (values->may_hold[' '] || values->may_hold['!'] || values->may_hold[UINT8_MAX])
        self.margin = size_max(self.margin, values->longest);
    return self;
}

static bool is_in_word(char c) {
    return decodings_is_in_word(c) || c == '.' || c == '=' || c == '~';
}

static status stop_at_prefix(void *context, size_t number, size_t offset) {
    (void)context, (void)number, (void)offset;
    return STATUS_REFUSED;
}

// Whether a line end may follow, in any spelling, so that the digits may go on in the next line.
static bool may_be_wrapped(slice after) {
    if (after.length > 1 && after.data[0] == '\\')
        return after.data[1] != '"';
    return after.length && (after.data[0] == '\r' || after.data[0] == '\n' || after.data[0] == '%');
}

// Most long runs are names and paths.
static bool run_needs_search(const skim *self, slice text, size_t start, size_t end) {
    slice before_end = slice_head(text, end);
    size_t lead = size_min(start, end - start < RUN_WITH_FAR_PREFIX ? PREFIX_NEAR : PREFIX_FAR);
    return may_be_wrapped(slice_after(text, end)) ||
           decodings_may_give_text(slice_after(before_end, start)) ||
           prefix_set_search(self->prefixes, slice_after(before_end, start - lead), stop_at_prefix, NULL);
}

typedef struct {
    const skim *skim;
    slice text;
    size_t escape, run; // the next of each, or the text's length
} cursor;

// Takes the next sign that starts before `limit`, and gives its extent. A run is a sign if it needs a search,
// or if `takes_any_run`.
static bool take_sign(cursor *self, size_t limit, bool takes_any_run, size_t *start, size_t *end) {
    while ((*start = size_min(self->escape, self->run)) < limit) {
        if (*start == self->escape) {
            *end = *start + escape_read(slice_after(self->text, *start), ESCAPES_BOTH).width;
            self->escape = escapes_find_numeric(self->text, *end, self->skim->may_hold);
            return true;
        }
        *end = decodings_end_of_digits(self->text, *start + DECODINGS_RUN_MIN);
        self->run = decodings_find_digits(self->text, *end);
        if (takes_any_run || run_needs_search(self->skim, self->text, *start, *end))
            return true;
    }
    return false;
}

// Where a stretch ends, whose first sign ends at `reached`. It takes in each sign whose margin it touches.
static size_t end_of_stretch(cursor *self, size_t reached) {
    slice text = self->text;
    for (size_t end = 0, sign = 0;;) {
        end = size_max(end, size_min(reached + self->skim->margin, text.length));
        while (end < text.length && is_in_word(text.data[end]))
            end++;
        if (!take_sign(self, end, true, &sign, &reached))
            return end;
    }
}

status skim_visit(const skim *self, slice text, status (*visit)(void *context, size_t start, size_t end),
                  void *context) {
    cursor signs = {self, text, escapes_find_numeric(text, 0, self->may_hold),
                    decodings_find_digits(text, 0)};
    size_t from = 0, to = 0; // the stretch that is yet to be visited, since the next may join it
    for (size_t start = 0, end = 0; take_sign(&signs, text.length, false, &start, &end);) {
        start -= size_min(start, self->margin);
        while (start > to && is_in_word(text.data[start - 1]))
            start--;
        if (start > to) {
            TRY(from < to ? visit(context, from, to) : STATUS_OK);
            from = start;
        }
        to = end_of_stretch(&signs, end);
    }
    return from < to ? visit(context, from, to) : STATUS_OK;
}
