#include "proxy/wire/dns.h"

#include "base/pack.h"

enum {
    HEADER_SIZE = 12,
    IS_RESPONSE = 0x8000,
    OPCODE = 0x7800,
    AUTHORITATIVE = 0x0400,
    RECURSION_DESIRED = 0x0100,
    RECURSION_AVAILABLE = 0x0080,
    POINTER = 0xc000,
    LABEL_MAX = 63,
    TYPE_A = 1,
    CLASS_INTERNET = 1,
    TTL = 5,
};

status dns_read_query(slice packet, dns_query *out) {
    unpacker fields = {.rest = packet};
    unpack_number(&fields, 2);
    uint64_t flags = unpack_number(&fields, 2);
    uint64_t questions = unpack_number(&fields, 2);
    unpack_bytes(&fields, 6);

    CLEANUP(buffer_free) buffer name = {.ceiling = HOST_MAX + 1};
    bool has_dot = false;
    for (slice label = unpack_counted(&fields, 1); label.length; label = unpack_counted(&fields, 1)) {
        fields.failed |= label.length > LABEL_MAX; // a pointer, which a question has no use for
        has_dot |= slice_contains(label, '.');
        buffer_put(&name, label);
        buffer_put_byte(&name, '.');
    }
    uint64_t type = unpack_number(&fields, 2);
    uint64_t class = unpack_number(&fields, 2);
    if (fields.failed || name.failed || (flags & (IS_RESPONSE | OPCODE)) || questions != 1)
        return failure(STATUS_INVALID, "not a DNS query");
    packet.length -= fields.rest.length;
    out->header = slice_take(&packet, HEADER_SIZE);
    out->question = packet;
    out->wants_ipv4 = type == TYPE_A && class == CLASS_INTERNET;
    out->has_name =
        !has_dot && host_parse(buffer_view(&name), &out->name) == STATUS_OK && !out->name.is_address;
    return STATUS_OK;
}

void dns_write_answer(const dns_query *query, dns_outcome outcome, const ip_address *address, buffer *out) {
    unpacker asked = {.rest = query->header};
    pack_number(out, 2, unpack_number(&asked, 2));
    pack_number(out, 2,
                (unpack_number(&asked, 2) & RECURSION_DESIRED) | IS_RESPONSE | AUTHORITATIVE |
                    RECURSION_AVAILABLE | outcome);
    pack_number(out, 2, 1);
    pack_number(out, 2, address != NULL);
    pack_number(out, 4, 0);
    buffer_put(out, query->question);
    if (!address)
        return;
    pack_number(out, 2, POINTER | HEADER_SIZE);
    pack_number(out, 2, TYPE_A);
    pack_number(out, 2, CLASS_INTERNET);
    pack_number(out, 4, TTL);
    pack_number(out, 2, address_bytes(address).length);
    buffer_put(out, address_bytes(address));
}
