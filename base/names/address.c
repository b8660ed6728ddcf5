#include "base/names/address.h"

#include <arpa/inet.h>

static const ip_address v4_prefix = {{[10] = 0xff, [11] = 0xff}};

bool address_parse(slice text, ip_address *out) {
    char terminated[INET6_ADDRSTRLEN] = {0};
    if (text.length >= sizeof terminated || slice_contains(text, '\0'))
        return false;
    bytes_copy(terminated, sizeof terminated, text);
    *out = v4_prefix;
    return slice_contains(text, ':') ? inet_pton(AF_INET6, terminated, out->bytes) == 1
                                     : inet_pton(AF_INET, terminated, out->bytes + 12) == 1;
}

ip_address address_from_bytes(slice bytes) {
    ip_address address = v4_prefix;
    size_t start = bytes.length == 4 ? 12 : 0;
    bytes_copy(address.bytes + start, sizeof address.bytes - start, bytes);
    return address;
}

slice address_bytes(const ip_address *self) {
    return slice_after(slice_bytes(self->bytes, sizeof self->bytes), address_is_v4(self) ? 12 : 0);
}

address_text address_format(const ip_address *self) {
    address_text out = {{0}};
    inet_ntop(address_is_v4(self) ? AF_INET : AF_INET6, address_bytes(self).data, out.text, sizeof out.text);
    return out;
}

ip_address address_loopback(bool v4) {
    return v4 ? address_from_bytes(SLICE("\x7f\0\0\1")) : (ip_address){{[15] = 1}};
}

bool address_is_v4(const ip_address *self) {
    return address_is_within(self, &v4_prefix, 96);
}

bool address_is_loopback(const ip_address *self) {
    return address_is_v4(self) ? self->bytes[12] == 127 : address_equal(self, &(ip_address){{[15] = 1}});
}

bool address_equal(const ip_address *a, const ip_address *b) {
    return address_is_within(a, b, 128);
}

bool address_is_within(const ip_address *self, const ip_address *network, unsigned bits) {
    size_t whole = bits / 8;
    return memcmp(self->bytes, network->bytes, whole) == 0 &&
           (bits % 8 == 0 || (self->bytes[whole] ^ network->bytes[whole]) >> (8 - bits % 8) == 0);
}

status endpoint_parse(slice text, endpoint *out) {
    slice rest = text;
    bool bracketed = slice_skip(&rest, SLICE("["));
    slice address = slice_cut(&rest, bracketed ? ']' : ':');
    uint64_t port = 0;
    if ((bracketed && !slice_skip(&rest, SLICE(":"))) || !address_parse(address, &out->address) ||
        !slice_to_number(rest, UINT16_MAX, &port))
        return failure(STATUS_INVALID,
                       "\"%.*s\" is not an address and port; write one like 127.0.0.1:8877 or [::1]:8877",
                       SLICE_ARGS(text));
    out->port = (uint16_t)port;
    return STATUS_OK;
}

address_text endpoint_format(const endpoint *self) {
    address_text out;
    text_format(out.text, sizeof out.text, address_is_v4(&self->address) ? "%s:%u" : "[%s]:%u",
                address_format(&self->address).text, self->port);
    return out;
}

bool endpoint_equal(const endpoint *a, const endpoint *b) {
    return a->port == b->port && address_equal(&a->address, &b->address);
}

socklen_t endpoint_to_socket(const endpoint *self, socket_address *out) {
    if (address_is_v4(&self->address)) {
        out->v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(self->port)};
        bytes_copy(&out->v4.sin_addr, sizeof out->v4.sin_addr, address_bytes(&self->address));
        return sizeof out->v4;
    }
    out->v6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(self->port)};
    bytes_copy(&out->v6.sin6_addr, sizeof out->v6.sin6_addr, address_bytes(&self->address));
    return sizeof out->v6;
}

bool endpoint_from_socket(const struct sockaddr *address, endpoint *out) {
    if (address->sa_family == AF_INET) {
        const struct sockaddr_in *v4 = (const void *)address;
        *out = (endpoint){address_from_bytes(slice_bytes(&v4->sin_addr, 4)), ntohs(v4->sin_port)};
        return true;
    }
    if (address->sa_family == AF_INET6) {
        const struct sockaddr_in6 *v6 = (const void *)address;
        *out = (endpoint){address_from_bytes(slice_bytes(&v6->sin6_addr, 16)), ntohs(v6->sin6_port)};
        return true;
    }
    return false;
}
