#include "base/json.h"

#include "tests/unit/check.h"

TEST(a_member_is_named_by_exactly_its_slice) {
    OWNED(json_decref) json_t *object = json_object();
    slice name = slice_head(SLICE("name and more"), 4);
    assert_true(json_member_set(object, name, json_integer(1)));
    assert_int_equal(json_member_number(object, "name"), 1);
    assert_non_null(json_member_get(object, name));
    assert_null(json_member_get(object, SLICE("nam")));
    json_member_remove(object, name);
    assert_int_equal(json_object_size(object), 0);
}

TEST(a_name_with_a_nul_is_not_taken_for_its_start) {
    OWNED(json_decref) json_t *object = json_pack("{si}", "a", 1);
    assert_null(json_member_get(object, SLICE("a\0b")));
    assert_false(json_member_set(object, SLICE("a\0b"), json_integer(2)));
    assert_false(json_member_set_raw(object, SLICE("a\0b"), json_integer(2)));
    json_member_remove(object, SLICE("a\0b"));
    assert_int_equal(json_member_number(object, "a"), 1);
}

TEST(only_a_raw_name_may_be_other_than_utf8) {
    OWNED(json_decref) json_t *object = json_object();
    assert_false(json_member_set(object, SLICE("\xe9"), json_true()));
    assert_true(json_member_set_raw(object, SLICE("\xe9"), json_true()));
    assert_non_null(json_member_get(object, SLICE("\xe9")));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_member_is_named_by_exactly_its_slice),
        cmocka_unit_test(a_name_with_a_nul_is_not_taken_for_its_start),
        cmocka_unit_test(only_a_raw_name_may_be_other_than_utf8),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
