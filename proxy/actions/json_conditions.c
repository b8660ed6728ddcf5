#include "proxy/actions/json_conditions.h"

#include "base/names/glob.h"
#include "proxy/actions/strict_json.h"

// Bits, so that the outcomes for a list's items add up: some of each is a doubt.
typedef enum { HOLDS = 1, FAILS = 2, IN_DOUBT = HOLDS | FAILS } outcome;

// A number is compared in one spelling: 1e2 and 100.0 are 100.
static void put_scalar(const json_t *value, buffer *out) {
    double real = json_real_value(value);
    if (json_is_string(value))
        buffer_put(out, json_view(value));
    else if (json_is_boolean(value))
        buffer_put_text(out, json_is_true(value) ? "true" : "false");
    else if (json_is_integer(value))
        buffer_printf(out, "%lld", (long long)json_integer_value(value));
    else
        buffer_printf(out, real > -1e18 && real < 1e18 && real == (double)(long long)real ? "%.0f" : "%.15g",
                      real + 0.0);
}

static outcome test_scalar(const json_t *value, slice pattern) {
    CLEANUP(buffer_free) buffer spelled = {0};
    put_scalar(value, &spelled);
    slice text = buffer_view(&spelled);
    if (spelled.failed || slice_contains(text, '\0'))
        return IN_DOUBT;
    if (glob_has_text(pattern, text, MATCH_TO_GRANT))
        return HOLDS;
    return glob_has_text(pattern, slice_trim(slice_without_line_end(text)), MATCH_TO_RESTRICT) ? IN_DOUBT
                                                                                               : FAILS;
}

// RFC 6901.
static void take_key(slice *pointer, buffer *out) {
    slice_take(pointer, 1);
    for (slice key = slice_take(pointer, slice_find_byte(*pointer, '/')); key.length;)
        buffer_put(out, slice_skip(&key, SLICE("~1"))   ? SLICE("/")
                        : slice_skip(&key, SLICE("~0")) ? SLICE("~")
                                                        : slice_take(&key, 1));
}

// Where the pointer gives no index, a list stands for each of its items. So a batch hides nothing.
// NOLINTNEXTLINE(misc-no-recursion): strict_json_parse bounds the depth
static outcome test(const json_t *value, slice pointer, slice pattern) {
    if (!value || json_is_null(value))
        return FAILS;
    CLEANUP(buffer_free) buffer key = {0};
    slice rest = pointer;
    uint64_t index = 0;
    take_key(&rest, &key);
    if (json_is_array(value) && slice_to_number(buffer_view(&key), SIZE_MAX, &index))
        return test(json_array_get(value, index), rest, pattern);
    if (json_is_array(value)) {
        unsigned all = 0;
        for (size_t i = 0; i < json_array_size(value); i++)
            all |= test(json_array_get(value, i), pointer, pattern);
        return all ? all : FAILS;
    }
    if (!json_is_object(value))
        return pointer.length ? FAILS : test_scalar(value, pattern);
    const json_t *member = NULL;
    if (!pointer.length || key.failed)
        return IN_DOUBT;
    if (strict_json_member(value, buffer_view(&key), &member) == STATUS_OK)
        return test(member, rest, pattern);
    return IN_DOUBT;
}

status json_conditions_test(slice conditions, action_reading *out) {
    CLEANUP(buffer_free) buffer holds = {0}, fails = {0};
    while (conditions.length) {
        slice condition = slice_cut(&conditions, ' '), pattern = condition,
              pointer = slice_cut(&pattern, ':');
        outcome found = test(out->body, pointer, pattern);
        if (found == IN_DOUBT) {
            status_describe("its JSON could be taken either way by json=%.*s", SLICE_ARGS(condition));
            TRY(reading_note_cause(out));
        }
        buffer *words = found == HOLDS ? &holds : &fails;
        if (found != IN_DOUBT)
            buffer_printf(words, "%s%.*s", buffer_length(words) ? " " : "", SLICE_ARGS(condition));
    }
    TRY(buffer_status(&holds));
    TRY(buffer_status(&fails));
    TRY(arena_copy(&out->actions.memory, buffer_view(&holds), &out->actions.holds));
    return arena_copy(&out->actions.memory, buffer_view(&fails), &out->actions.fails);
}
