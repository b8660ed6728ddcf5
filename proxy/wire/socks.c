#include "proxy/wire/socks.h"

#include "base/pack.h"

enum {
    NO_AUTHENTICATION = 0,
    NO_ACCEPTABLE_METHOD = 0xff,
    COMMAND_CONNECT = 1,
    KIND_IPV4 = 1,
    KIND_NAME = 3,
    KIND_IPV6 = 4
};

status socks_read_greeting(slice *input) {
    unpacker fields = {.rest = *input};
    uint64_t version = unpack_number(&fields, 1);
    slice methods = unpack_counted(&fields, 1);
    if (fields.failed)
        return STATUS_WAITING;
    *input = fields.rest;
    if (version != SOCKS_VERSION)
        return failure(STATUS_INVALID, "the SOCKS version is not 5");
    if (!slice_contains(methods, NO_AUTHENTICATION))
        return failure(STATUS_REFUSED, "the SOCKS client insists on logging in; give it no user name");
    return STATUS_OK;
}

status socks_read_request(slice *input, authority *to) {
    unpacker fields = {.rest = *input};
    uint64_t version = unpack_number(&fields, 1);
    uint64_t command = unpack_number(&fields, 1);
    uint64_t reserved = unpack_number(&fields, 1);
    uint64_t kind = unpack_number(&fields, 1);
    if (!fields.failed && (version != SOCKS_VERSION || reserved ||
                           (kind != KIND_IPV4 && kind != KIND_NAME && kind != KIND_IPV6)))
        return failure(STATUS_INVALID, "the SOCKS request is malformed");
    slice name =
        kind == KIND_NAME ? unpack_counted(&fields, 1) : unpack_bytes(&fields, kind == KIND_IPV4 ? 4 : 16);
    uint16_t port = (uint16_t)unpack_number(&fields, 2);
    if (fields.failed)
        return STATUS_WAITING;
    *input = fields.rest;
    if (command != COMMAND_CONNECT)
        return failure(STATUS_REFUSED, "SOCKS is served only for CONNECT, not for UDP or BIND");
    if (port == 0)
        return failure(STATUS_INVALID, "the port must be from 1 to 65535");
    if (kind == KIND_NAME) {
        TRY(host_parse(name, &to->host));
    } else {
        ip_address address = address_from_bytes(name);
        host_from_address(&address, &to->host);
    }
    to->port = port;
    return STATUS_OK;
}

void socks_write_method(bool accepted, buffer *out) {
    pack_number(out, 1, SOCKS_VERSION);
    pack_number(out, 1, accepted ? NO_AUTHENTICATION : NO_ACCEPTABLE_METHOD);
}

// The bound address is given as 0.0.0.0:0: a client has no use for it.
void socks_write_reply(socks_reply reply, buffer *out) {
    pack_number(out, 1, SOCKS_VERSION);
    pack_number(out, 1, reply);
    pack_number(out, 2, KIND_IPV4);
    pack_number(out, 6, 0);
}
