#include "proxy/policy/address_class.h"
#include "tests/unit/check.h"

TEST(addresses_fall_in_their_classes) {
    static const char *const members[] = {
        [ADDRESS_PUBLIC] =
            "9.255.255.255 11.0.0.0 100.128.0.0 172.15.255.255 172.32.0.0 223.255.255.255 2600::1 "
            "::ffff:11.0.0.1 64:ff9b::11.0.0.1 2002:b00:1::1",
        [ADDRESS_PRIVATE] =
            "10.0.0.1 100.64.0.0 127.9.9.9 172.31.255.255 192.168.0.1 198.19.0.1 240.0.0.1 ::1 "
            "fd00::1 fec0::1 2001:db8::1 ::ffff:127.0.0.1 ::127.0.0.1 64:ff9b::10.0.0.1 "
            "64:ff9b:1::11.0.0.1 2002:7f00:1::1 2001:0:b00:1::80ff:fffe",
        [ADDRESS_LINK_LOCAL] =
            "169.254.169.254 100.100.100.200 168.63.129.16 fe80::1 febf::1 fd00:ec2::254 "
            "::ffff:169.254.0.1 64:ff9b::a9fe:a9fe 2002:a9fe:a9fe:: 2001:0:b00:1::5601:5601",
        [ADDRESS_UNUSABLE] = "0.0.0.0 0.1.2.3 :: 224.0.0.1 255.255.255.255 ff02::1 64:ff9b::",
    };
    for (size_t class = 0; class < COUNT(members); class ++) {
        for (slice rest = slice_of(members[class]), text; (text = slice_next_word(&rest)).length;) {
            ip_address address;
            assert_true(address_parse(text, &address));
            if (address_class_of(&address) != class)
                fail_msg("%.*s is not in class %zu", SLICE_ARGS(text), class);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(addresses_fall_in_their_classes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
