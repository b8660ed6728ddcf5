// The words of a run's command, which is searched for secrets before it is logged. A NUL parts them.
#include "tests/fuzz/fuzz.h"

#include "cli/command_line/labelled.h"

enum { WORDS_MAX = 32 };

typedef struct {
    slice words[WORDS_MAX + 2];
    size_t count;
    bool has_found_planted;
} command;

// The caller marks each byte that is visited, so one outside the words would be a write out of bounds.
static void check_visit(void *context, slice key) {
    command *self = context;
    bool is_within = !key.length;
    for (const slice *word = self->words; word < self->words + self->count; word++)
        is_within |= (uintptr_t)key.data >= (uintptr_t)word->data &&
                     (uintptr_t)key.data + key.length <= (uintptr_t)word->data + word->length;
    REQUIRE(is_within);
    self->has_found_planted |= slice_is(key, PLANTED);
}

// No words that come before a flag can hide its value.
void fuzz_command_line(slice input) {
    command given = {0};
    while (input.length && given.count < WORDS_MAX)
        given.words[given.count++] = slice_cut(&input, '\0');
    given.words[given.count++] = SLICE("--token");
    given.words[given.count++] = SLICE(PLANTED);
    labelled_find(given.words, given.count, check_visit, &given);
    REQUIRE(given.has_found_planted);
}
