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
    out->type = class == CLASS_INTERNET ? (uint16_t)type : 0;
    out->has_name =
        !has_dot && host_parse(buffer_view(&name), &out->name) == STATUS_OK && !out->name.is_address;
    return STATUS_OK;
}

static void put_question(const dns_query *query, dns_outcome outcome, uint64_t answers, buffer *out) {
    unpacker asked = {.rest = query->header};
    pack_number(out, 2, unpack_number(&asked, 2));
    pack_number(out, 2,
                (unpack_number(&asked, 2) & RECURSION_DESIRED) | IS_RESPONSE | AUTHORITATIVE |
                    RECURSION_AVAILABLE | outcome);
    pack_number(out, 2, 1);
    pack_number(out, 2, answers);
    pack_number(out, 4, 0);
    buffer_put(out, query->question);
}

void dns_write_answer(const dns_query *query, dns_outcome outcome, const ip_address *address, buffer *out) {
    put_question(query, outcome, address != NULL, out);
    if (!address)
        return;
    pack_number(out, 2, POINTER | HEADER_SIZE);
    pack_number(out, 2, TYPE_A);
    pack_number(out, 2, CLASS_INTERNET);
    pack_number(out, 4, TTL);
    pack_number(out, 2, address_bytes(address).length);
    buffer_put(out, address_bytes(address));
}

static void skip_name(unpacker *fields) {
    uint64_t length = 0;
    while ((length = unpack_number(fields, 1)) && length <= LABEL_MAX)
        unpack_bytes(fields, length);
    if (length) // the first half of a pointer
        unpack_bytes(fields, 1);
}

// The two questions are of one length, so the pointers within the records still hold.
void dns_pass_answer(const dns_query *query, slice reply, buffer *out) {
    unpacker fields = {.rest = reply};
    unpack_bytes(&fields, 6);
    uint64_t count = unpack_number(&fields, 2);
    unpack_bytes(&fields, 4);
    slice question = unpack_bytes(&fields, query->question.length);
    fields.failed |= !slice_equal_any_case(question, query->question);
    slice records = fields.rest;
    for (uint64_t i = 0; i < count && !fields.failed; i++) {
        skip_name(&fields);
        unpack_bytes(&fields, 8);
        unpack_counted(&fields, 2);
    }
    put_question(query, DNS_NO_ERROR, fields.failed ? 0 : count, out);
    if (!fields.failed)
        buffer_put(out, slice_head(records, records.length - fields.rest.length));
}
