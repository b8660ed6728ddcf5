#include "run/terminal/fence.h"

#include "base/random.h"

enum { QUERY_COUNT = 64, SILENCE_MAX = 2000, WAIT_MAX = 10000 };

void fence_raise(fence *self, milliseconds now, buffer *out) {
    *self = (fence){.raised = now, .heard = now};
    random_fill(&self->expected, sizeof self->expected);
    // The first bit is always 1, so that the zeros that `seen` starts with cannot match the first replies.
    self->expected |= UINT64_C(1) << (QUERY_COUNT - 1);
    // The cursor's position, whose reply ends in R, or the terminal's status, whose reply ends in n.
    for (int bit = QUERY_COUNT - 1; bit >= 0; bit--)
        buffer_put_text(out, self->expected >> bit & 1 ? "\x1b[6n" : "\x1b[5n");
}

bool fence_pass(fence *self, slice *input, milliseconds now) {
    while (input->length && self->seen != self->expected) {
        char byte = slice_take(input, 1).data[0];
        if (byte == '\x1b') {
            self->within = FENCE_ESCAPE;
            self->heard = now;
        } else if (self->within == FENCE_ESCAPE) {
            self->within = byte == '[' ? FENCE_REPLY : FENCE_TEXT;
        } else if (self->within == FENCE_REPLY && byte >= '@') {
            self->within = FENCE_TEXT;
            if (byte == 'R' || byte == 'n')
                self->seen = self->seen << 1 | (byte == 'R');
        }
    }
    return self->seen == self->expected;
}

milliseconds fence_patience(const fence *self, milliseconds now) {
    milliseconds silence = self->heard + SILENCE_MAX, total = self->raised + WAIT_MAX;
    milliseconds end = silence < total ? silence : total;
    return end > now ? end - now : 0;
}
