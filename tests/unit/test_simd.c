// The vector operations, against plain loops and each other.
#include "base/simd.h"
#include "tests/unit/check.h"

TEST(every_comparison_gives_the_same_bits_on_each_path) {
    for (unsigned bits = 0; bits < 1U << SIMD_WIDTH; bits++) {
        simd_bytes compared = {0};
        for (unsigned i = 0; i < SIMD_WIDTH; i++)
            compared[i] = bits >> i & 1 ? 0xff : 0;
        assert_int_equal(simd_bits(compared), bits);
        assert_int_equal(simd_bits_portably(compared), bits);
    }
}

TEST(a_range_holds_its_ends_and_nothing_beyond) {
    char bytes[256 + SIMD_WIDTH];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (char)i;
    for (unsigned first = 0; first < 256; first++)
        for (unsigned at = 0; at < 256; at++) {
            unsigned last = first + 9 < 256 ? first + 9 : 255, expected = 0;
            for (unsigned i = 0; i < SIMD_WIDTH; i++)
                expected |= (unsigned)((at + i) % 256 >= first && (at + i) % 256 <= last) << i;
            simd_bytes within = simd_within(simd_load(bytes + at), (uint8_t)first, (uint8_t)last);
            assert_int_equal(simd_bits(within), expected);
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_comparison_gives_the_same_bits_on_each_path),
        cmocka_unit_test(a_range_holds_its_ends_and_nothing_beyond),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
