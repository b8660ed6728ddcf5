#include "proxy/policy/address_class.h"

typedef struct {
    ip_address first;
    unsigned bits;
} network;

// clang-format off
#define V4(a, b, c, d, bits) {{{[10] = 0xff, 0xff, a, b, c, d}}, 96 + (bits)}
#define V6(bits, ...) {{{__VA_ARGS__}}, bits}
// clang-format on

// After IANA's special-purpose registries (RFC 6890). The first row that holds an address decides.
static const struct {
    network network;
    address_class class;
} classes[] = {
    {V4(0, 0, 0, 0, 8), ADDRESS_UNUSABLE},   // Linux takes 0.0.0.0 for this machine
    {V4(224, 0, 0, 0, 4), ADDRESS_UNUSABLE}, // multicast
    {V4(255, 255, 255, 255, 32), ADDRESS_UNUSABLE},
    {V4(169, 254, 0, 0, 16), ADDRESS_LINK_LOCAL},
    {V4(100, 100, 100, 200, 32), ADDRESS_LINK_LOCAL}, // Alibaba's metadata
    {V4(168, 63, 129, 16, 32), ADDRESS_LINK_LOCAL},   // Azure's host agent
    {V4(192, 0, 0, 192, 32), ADDRESS_LINK_LOCAL},     // Oracle's metadata
    {V4(10, 0, 0, 0, 8), ADDRESS_PRIVATE},
    {V4(100, 64, 0, 0, 10), ADDRESS_PRIVATE}, // carrier NAT
    {V4(127, 0, 0, 0, 8), ADDRESS_PRIVATE},
    {V4(172, 16, 0, 0, 12), ADDRESS_PRIVATE},
    {V4(192, 0, 0, 0, 24), ADDRESS_PRIVATE},   // protocol assignments
    {V4(192, 0, 2, 0, 24), ADDRESS_PRIVATE},   // documentation
    {V4(192, 88, 99, 0, 24), ADDRESS_PRIVATE}, // 6to4 relays
    {V4(192, 168, 0, 0, 16), ADDRESS_PRIVATE},
    {V4(198, 18, 0, 0, 15), ADDRESS_PRIVATE},   // benchmarks
    {V4(198, 51, 100, 0, 24), ADDRESS_PRIVATE}, // documentation
    {V4(203, 0, 113, 0, 24), ADDRESS_PRIVATE},  // documentation
    {V4(240, 0, 0, 0, 4), ADDRESS_PRIVATE},     // reserved
    {V4(0, 0, 0, 0, 0), ADDRESS_PUBLIC},

    {V6(128, 0), ADDRESS_UNUSABLE},
    {V6(8, 0xff), ADDRESS_UNUSABLE}, // multicast
    {V6(10, 0xfe, 0x80), ADDRESS_LINK_LOCAL},
    {V6(32, 0xfd, 0x00, 0x0e, 0xc2), ADDRESS_LINK_LOCAL},                     // Amazon's metadata
    {V6(128, 0xfd, 0x20, 0x00, 0xce, [14] = 0x02, 0x54), ADDRESS_LINK_LOCAL}, // Google's metadata
    {V6(96, 0x00, 0x64, 0xff, 0x9b), ADDRESS_PUBLIC},                         // NAT64: its IPv4 form decides
    {V6(23, 0x20, 0x01), ADDRESS_PRIVATE},             // protocol assignments, Teredo among them
    {V6(32, 0x20, 0x01, 0x0d, 0xb8), ADDRESS_PRIVATE}, // documentation
    {V6(20, 0x3f, 0xff), ADDRESS_PRIVATE},             // documentation
    {V6(3, 0x20), ADDRESS_PUBLIC},
};

// Where IPv6 addresses carry IPv4 ones. The mapped form is not here: ip_address holds it as IPv4 already.
static const struct {
    network network;
    uint8_t offset, inverted;
} carriers[] = {
    {V6(96, 0), 12, 0},                                  // IPv4-compatible (RFC 4291)
    {V6(96, [8] = 0xff, 0xff), 12, 0},                   // translated (RFC 2765)
    {V6(96, 0x00, 0x64, 0xff, 0x9b), 12, 0},             // NAT64 (RFC 6052)
    {V6(48, 0x00, 0x64, 0xff, 0x9b, 0x00, 0x01), 12, 0}, // local NAT64 (RFC 8215)
    {V6(16, 0x20, 0x02), 2, 0},                          // 6to4 (RFC 3056)
    {V6(32, 0x20, 0x01), 4, 0},                          // Teredo's server (RFC 4380)
    {V6(32, 0x20, 0x01), 12, 0xff},                      // Teredo's client
};

static bool is_in(const ip_address *address, const network *range) {
    return address_is_within(address, &range->first, range->bits);
}

address_forms address_forms_of(const ip_address *address) {
    address_forms forms = {{*address}, 1};
    for (size_t i = 0; i < COUNT(carriers) && !address_is_loopback(address); i++) {
        if (!is_in(address, &carriers[i].network))
            continue;
        uint8_t carried[4];
        for (size_t at = 0; at < sizeof carried; at++)
            carried[at] = address->bytes[carriers[i].offset + at] ^ carriers[i].inverted;
        forms.items[forms.count++] = address_from_bytes(slice_bytes(carried, sizeof carried));
    }
    return forms;
}

static address_class own_class(const ip_address *address) {
    for (size_t i = 0; i < COUNT(classes); i++)
        if (is_in(address, &classes[i].network))
            return classes[i].class;
    return ADDRESS_PRIVATE;
}

address_class address_class_of(const ip_address *address) {
    address_forms forms = address_forms_of(address);
    address_class strictest = ADDRESS_PUBLIC;
    for (size_t i = 0; i < forms.count; i++) {
        address_class class = own_class(&forms.items[i]);
        strictest = class > strictest ? class : strictest;
    }
    return strictest;
}
