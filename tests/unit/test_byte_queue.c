#include "base/byte_queue.h"
#include "tests/unit/check.h"

TEST(bytes_leave_as_they_came_whatever_the_sizes) {
    static char text[400000];
    for (size_t i = 0; i < sizeof text; i++)
        text[i] = (char)(i % 251);
    static const size_t sizes[] = {1, 100, 4096, 16384, 65535, 65536, 65537, 300000};
    for (size_t i = 0; i < COUNT(sizes) * COUNT(sizes); i++) {
        CLEANUP(byte_queue_free) byte_queue queue = {0};
        slice unsent = {text, sizeof text}, unseen = unsent;
        while (unseen.length) {
            assert_ok(byte_queue_put(&queue, slice_take(&unsent, sizes[i / COUNT(sizes)]), 64 << 10));
            slice next = slice_head(byte_queue_peek(&queue), sizes[i % COUNT(sizes)]);
            assert_true(next.length && slice_skip(&unseen, next));
            byte_queue_consume(&queue, next.length);
        }
        assert_int_equal(byte_queue_peek(&queue).length, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(bytes_leave_as_they_came_whatever_the_sizes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
