#include "base/pattern.h"

#include "base/clock.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

// PCRE2 counts steps afresh at each start, so the starts are tried in batches, with the clock read between.
enum { STEPS_MAX = 100000, STARTS_PER_BATCH = 2048, PATIENCE = 1000, STACK_MAX = 1 << 20 };

struct pattern {
    pattern_reach reach;
    pcre2_code *code;
    pcre2_match_context *limits;
    pcre2_match_data *result;
};

status pattern_new(slice text, pattern_reach reach, pattern **out) {
    static const uint32_t options[] = {
        [PATTERN_WHOLE] = PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_CASELESS,
        [PATTERN_HERE] = PCRE2_ANCHORED,
        [PATTERN_ANYWHERE] = PCRE2_USE_OFFSET_LIMIT | PCRE2_MULTILINE,
    };
    static pcre2_jit_stack *stack;
    OWNED(pattern_free) pattern *self = calloc(1, sizeof *self);
    if (!self || !(self->limits = pcre2_match_context_create(NULL)) ||
        !(self->result = pcre2_match_data_create(1, NULL)))
        return failure_memory();
    self->reach = reach;
    stack = stack ? stack : pcre2_jit_stack_create(STACK_MAX / 32, STACK_MAX, NULL);
    pcre2_jit_stack_assign(self->limits, NULL, stack);
    pcre2_set_match_limit(self->limits, STEPS_MAX);
    int error = 0;
    PCRE2_SIZE offset = 0;
    self->code = pcre2_compile((PCRE2_SPTR)text.data, text.length, options[reach] | PCRE2_NEVER_UTF, &error,
                               &offset, NULL);
    if (!self->code) {
        PCRE2_UCHAR cause[128] = {0};
        pcre2_get_error_message(error, cause, sizeof cause);
        return failure(STATUS_INVALID, "%s, at offset %zu of the pattern", (const char *)cause, offset);
    }
    // Where executable memory is forbidden this fails, and the interpreter gives the same answers.
    pcre2_jit_compile(self->code, PCRE2_JIT_COMPLETE);
    *out = TAKE(self);
    return STATUS_OK;
}

static int search(const pattern *self, slice text, size_t offset) {
    for (milliseconds deadline = 0;; offset += STARTS_PER_BATCH) {
        if (self->reach == PATTERN_ANYWHERE)
            pcre2_set_offset_limit(self->limits, offset + STARTS_PER_BATCH);
        int result = pcre2_match(self->code, (PCRE2_SPTR)text.data, text.length, offset, 0, self->result,
                                 self->limits);
        if (result != PCRE2_ERROR_NOMATCH || self->reach != PATTERN_ANYWHERE ||
            offset + STARTS_PER_BATCH >= text.length)
            return result;
        deadline = deadline ? deadline : clock_steady() + PATIENCE;
        if (clock_steady() > deadline)
            return PCRE2_ERROR_MATCHLIMIT;
    }
}

status pattern_find(const pattern *self, slice text, size_t offset, slice *match) {
    int result = search(self, text, offset);
    if (result == PCRE2_ERROR_NOMATCH)
        return STATUS_NOT_FOUND;
    if (result < 0)
        return failure(STATUS_TOO_LARGE, "a pattern took too long");
    const PCRE2_SIZE *ends = pcre2_get_ovector_pointer(self->result);
    *match = slice_after(slice_head(text, ends[1]), ends[0]);
    return STATUS_OK;
}

void pattern_free(pattern *self) {
    if (!self)
        return;
    pcre2_code_free(self->code);
    pcre2_match_context_free(self->limits);
    pcre2_match_data_free(self->result);
    free(self);
}
