// libFuzzer's entry points. The first argument is --NAME, which libFuzzer leaves alone.
#include "tests/fuzz/fuzz.h"

#include <stdio.h>

int LLVMFuzzerInitialize(int *count, char ***words);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void (*chosen)(slice input);

// NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer's signature
int LLVMFuzzerInitialize(int *count, char ***words) {
#define CHOOSE(name) chosen = *count > 1 && strcmp((*words)[1], "--" #name) == 0 ? fuzz_##name : chosen;
    FUZZ_TARGETS(CHOOSE)
    REQUIRE(chosen);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    chosen(slice_bytes(data, size));
    return 0;
}

void fuzz_fail(const char *file, int line, const char *condition) {
    (void)fprintf(stderr, "%s:%d: %s does not hold (%s)\n", file, line, condition, status_message());
    abort();
}

const credentials *fuzz_secrets(void) {
    static credentials *made;
    if (made)
        return made;
    secret_list list = {0};
    secret *item = NULL;
    pin *where = NULL;
    REQUIRE(!secret_list_add(&list, &item) && !secret_value_new(SLICE(PLANTED), &item->value));
    item->name = text_copy(SLICE("KEY"));
    item->standin = text_copy(SLICE(PLANTED_STANDIN));
    REQUIRE(!secret_add_pin(item, &where) && !target_parse(SLICE("a.test"), &where->target));
    for (slice names = SLICE("header:x-own query:k path form:f json:/j"); names.length;) {
        place *added = NULL;
        REQUIRE(!secret_add_place(item, &added) && !place_parse(slice_next_word(&names), added));
    }
    REQUIRE(!credentials_new(&list, &made));
    return made;
}

size_t fuzz_take_step(slice *input) {
    return input->length ? 1 + (size_t)(uint8_t)slice_take(input, 1).data[0] : 1;
}

bool fuzz_has_planted(slice text) {
    return slice_find(text, SLICE(PLANTED)) != SLICE_NOWHERE;
}
