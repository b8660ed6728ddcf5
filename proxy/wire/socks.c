#include "proxy/wire/socks.h"

#include "base/pack.h"

enum { LOGIN_VERSION = 1, COMMAND_CONNECT = 1, KIND_IPV4 = 1, KIND_NAME = 3, KIND_IPV6 = 4 };

status socks_read_greeting(slice *input, slice *methods) {
    unpacker fields = {.rest = *input};
    uint64_t version = unpack_number(&fields, 1);
    *methods = unpack_counted(&fields, 1);
    if (fields.failed)
        return STATUS_WAITING;
    *input = fields.rest;
    if (version != SOCKS_VERSION)
        return failure(STATUS_INVALID, "the SOCKS version is not 5");
    return STATUS_OK;
}

status socks_read_login(slice *input, slice *user, slice *password) {
    unpacker fields = {.rest = *input};
    uint64_t version = unpack_number(&fields, 1);
    *user = unpack_counted(&fields, 1);
    *password = unpack_counted(&fields, 1);
    if (fields.failed)
        return STATUS_WAITING;
    *input = fields.rest;
    return version == LOGIN_VERSION ? STATUS_OK : failure(STATUS_INVALID, "the SOCKS login is malformed");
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

void socks_write_method(socks_method chosen, buffer *out) {
    pack_number(out, 1, SOCKS_VERSION);
    pack_number(out, 1, chosen);
}

void socks_write_login_result(bool accepted, buffer *out) {
    pack_number(out, 1, LOGIN_VERSION);
    pack_number(out, 1, !accepted);
}

// The bound address is given as 0.0.0.0:0: a client has no use for it.
void socks_write_reply(socks_reply reply, buffer *out) {
    pack_number(out, 1, SOCKS_VERSION);
    pack_number(out, 1, reply);
    pack_number(out, 2, KIND_IPV4);
    pack_number(out, 6, 0);
}

static void put_counted(slice bytes, buffer *out) {
    pack_number(out, 1, bytes.length);
    buffer_put(out, bytes);
}

void socks_write_greeting(bool has_login, buffer *out) {
    pack_number(out, 1, SOCKS_VERSION);
    put_counted(slice_bytes((char[]){SOCKS_NO_LOGIN, SOCKS_PASSWORD}, has_login ? 2 : 1), out);
}

status socks_write_login(slice user, slice password, buffer *out) {
    if (!user.length || user.length > UINT8_MAX || password.length > UINT8_MAX)
        return failure(STATUS_REFUSED, "it wants a login, of at most 255 bytes each; add user= and secret=");
    pack_number(out, 1, LOGIN_VERSION);
    put_counted(user, out);
    put_counted(password, out);
    return STATUS_OK;
}

void socks_write_request(const authority *to, buffer *out) {
    pack_number(out, 1, SOCKS_VERSION);
    pack_number(out, 1, COMMAND_CONNECT);
    pack_number(out, 2,
                !to->host.is_address               ? KIND_NAME
                : address_is_v4(&to->host.address) ? KIND_IPV4
                                                   : KIND_IPV6);
    if (to->host.is_address)
        buffer_put(out, address_bytes(&to->host.address));
    else
        put_counted(host_view(&to->host), out);
    pack_number(out, 2, to->port);
}

status socks_read_method(slice *input, socks_method *out) {
    if (input->length < 2)
        return STATUS_WAITING;
    slice said = slice_take(input, 2);
    *out = said.data[1] == SOCKS_PASSWORD ? SOCKS_PASSWORD : SOCKS_NO_LOGIN;
    if (said.data[0] != SOCKS_VERSION)
        return failure(STATUS_INVALID, "it does not speak SOCKS5");
    return said.data[1] == (char)*out ? STATUS_OK
                                      : failure(STATUS_REFUSED, "it wants a login; add user= and secret=");
}

status socks_read_login_result(slice *input) {
    if (input->length < 2)
        return STATUS_WAITING;
    return slice_take(input, 2).data[1] ? failure(STATUS_REFUSED, "it did not accept the password")
                                        : STATUS_OK;
}

status socks_read_reply(slice *input) {
    unpacker fields = {.rest = *input};
    unpack_number(&fields, 1);
    uint64_t reply = unpack_number(&fields, 1), kind = unpack_number(&fields, 2) & UINT8_MAX;
    if (reply != SOCKS_SUCCEEDED)
        return failure(STATUS_REFUSED, "it answered with SOCKS code %u", (unsigned)reply);
    unpack_bytes(&fields, 2 + (kind == KIND_NAME ? unpack_number(&fields, 1) : kind == KIND_IPV4 ? 4 : 16));
    if (fields.failed)
        return STATUS_WAITING;
    *input = fields.rest;
    return STATUS_OK;
}
