// IP addresses and socket addresses. IPv4 is held in its mapped form, so that each address has one value.
#pragma once

#include "base/buffer.h"

#include <netinet/in.h>

typedef struct {
    uint8_t bytes[16];
} ip_address;

typedef struct {
    ip_address address;
    uint16_t port;
} endpoint;

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} socket_address;

typedef struct {
    char text[INET6_ADDRSTRLEN + sizeof "[]:65535"];
} address_text;

// Four decimal parts, or IPv6 without brackets or a zone.
MUST_USE bool address_parse(slice text, ip_address *out);
// From 4 or 16 bytes in network order.
ip_address address_from_bytes(slice bytes);
// Its 4 or 16 bytes in network order.
slice address_bytes(const ip_address *self);
address_text address_format(const ip_address *self);
// 127.0.0.1 or ::1.
ip_address address_loopback(bool v4);
bool address_is_v4(const ip_address *self);
bool address_is_loopback(const ip_address *self);
bool address_equal(const ip_address *a, const ip_address *b);
// `bits` counts in the 128-bit form: add 96 to an IPv4 prefix.
bool address_is_within(const ip_address *self, const ip_address *network, unsigned bits);

// 127.0.0.1:80 or [::1]:80. The port may be 0.
MUST_USE status endpoint_parse(slice text, endpoint *out);
address_text endpoint_format(const endpoint *self);
bool endpoint_equal(const endpoint *a, const endpoint *b);
// Returns the length of what it wrote.
socklen_t endpoint_to_socket(const endpoint *self, socket_address *out);
// False for a family other than IPv4 or IPv6.
MUST_USE bool endpoint_from_socket(const struct sockaddr *address, endpoint *out);
