#include "base/names/target.h"

#include "base/ascii.h"
#include "base/names/name_libraries.h"
#include "base/pattern.h"

enum { V4_OFFSET = 96, ADDRESS_BITS = 128 };

static size_t find_last_colon(slice text) {
    const char *colon = text.length ? memrchr(text.data, ':', text.length) : NULL;
    return colon ? (size_t)(colon - text.data) : SLICE_NOWHERE;
}

// A colon is also part of an IPv6 address, and may be part of a pattern.
static bool starts_port(slice text, size_t colon, bool is_pattern) {
    slice before = slice_head(text, colon), after = slice_after(text, colon + 1);
    if (is_pattern)
        return after.length && slice_all(after, ascii_is_digit);
    return !slice_contains(before, ':') || slice_contains(before, ']') || slice_contains(before, '/');
}

static status take_port(slice *text, bool is_pattern, uint16_t *out) {
    size_t colon = find_last_colon(*text);
    if (colon == SLICE_NOWHERE || !starts_port(*text, colon, is_pattern))
        return STATUS_OK;
    uint64_t port = 0;
    if (!slice_to_number(slice_after(*text, colon + 1), UINT16_MAX, &port) || port == 0)
        return failure(STATUS_INVALID, "a port is one number from 1 to 65535");
    *out = (uint16_t)port;
    text->length = colon;
    return STATUS_OK;
}

static status parse_pattern(slice text, target *out, buffer *spelling) {
    if (!text.length || !slice_all(text, ascii_is_visible))
        return failure(STATUS_INVALID, "re: must be followed by a pattern in ASCII, with no spaces");
    out->kind = TARGET_PATTERN;
    TRY(pattern_new(text, PATTERN_WHOLE, &out->pattern));
    buffer_put_text(spelling, "re:");
    buffer_put(spelling, text);
    return STATUS_OK;
}

static slice without_brackets(slice text) {
    if (slice_ends_with(text, SLICE("]")) && slice_skip(&text, SLICE("[")))
        text.length--;
    return text;
}

static void spell_addresses(const target *self, buffer *out) {
    bool is_v4 = address_is_v4(&self->network), brackets = !is_v4 && self->port;
    buffer_printf(out, "%s%s", brackets ? "[" : "", address_format(&self->network).text);
    if (self->kind == TARGET_RANGE)
        buffer_printf(out, "/%u", self->bits - (is_v4 ? V4_OFFSET : 0));
    buffer_put_text(out, brackets ? "]" : "");
}

static status parse_range(slice text, target *out, buffer *spelling) {
    text = without_brackets(text);
    slice first = without_brackets(slice_cut(&text, '/'));
    ip_address written;
    if (!address_parse(first, &written))
        return failure(STATUS_INVALID, "a target has no path; write the host alone");
    unsigned offset = slice_contains(first, ':') ? 0 : V4_OFFSET;
    uint64_t bits = 0;
    if (!slice_to_number(text, ADDRESS_BITS - offset, &bits))
        return failure(STATUS_INVALID, "the slash must be followed by a number from 0 to %u",
                       ADDRESS_BITS - offset);
    out->bits = (unsigned)bits + offset;
    out->kind = out->bits == ADDRESS_BITS ? TARGET_ADDRESS : TARGET_RANGE;
    out->network = written;
    for (unsigned bit = out->bits; bit < ADDRESS_BITS; bit++)
        out->network.bytes[bit / 8] &= (uint8_t) ~(0x80U >> bit % 8);
    spell_addresses(out, spelling);
    if (!address_equal(&written, &out->network))
        return failure(STATUS_INVALID, "the range does not start there; write %s, or the address alone",
                       buffer_text(spelling));
    return STATUS_OK;
}

static status parse_host(slice text, target *out, buffer *spelling) {
    bool subdomains = slice_skip(&text, SLICE("*."));
    if (slice_contains(text, '*'))
        return failure(STATUS_INVALID, "a star stands only before a name, as in *.example.com; "
                                       "for anything else write re:PATTERN");
    if (slice_starts_with(text, SLICE(".")) && text.length > 1)
        return failure(STATUS_INVALID, "for the subdomains write *%.*s", SLICE_ARGS(text));
    host parsed;
    TRY(host_parse_typed(text, &parsed));
    if (parsed.is_address && subdomains)
        return failure(STATUS_INVALID, "an address has no subdomains; write a range like 10.0.0.0/8");
    if (parsed.is_address) {
        *out = (target){TARGET_ADDRESS, .network = parsed.address, .bits = ADDRESS_BITS, .port = out->port};
        spell_addresses(out, spelling);
        return STATUS_OK;
    }
    out->kind = subdomains ? TARGET_SUBDOMAINS : TARGET_NAME;
    out->name.length = parsed.length;
    buffer_put_text(spelling, subdomains ? "*." : "");
    buffer_put(spelling, host_view(&parsed));
    return STATUS_OK;
}

static status parse(slice text, target *out) {
    CLEANUP(buffer_free) buffer spelling = {0};
    bool is_pattern = slice_is_any_case(slice_head(text, 3), "re:");
    text = slice_after(text, is_pattern ? 3 : 0);
    TRY(take_port(&text, is_pattern, &out->port));
    if (is_pattern)
        TRY(parse_pattern(text, out, &spelling));
    else if (slice_contains(text, '/'))
        TRY(parse_range(text, out, &spelling));
    else
        TRY(parse_host(text, out, &spelling));
    if (out->kind == TARGET_SUBDOMAINS || out->kind == TARGET_PATTERN)
        TRY(name_libraries_load()); // for those who ask how broad it is
    if (out->port)
        buffer_printf(&spelling, ":%u", out->port);
    TRY(buffer_status(&spelling));
    out->text = text_copy(buffer_view(&spelling));
    if (!out->text)
        return failure_memory();
    out->name.data = out->text + (out->kind == TARGET_SUBDOMAINS ? 2 : 0);
    return STATUS_OK;
}

status target_parse(slice text, target *out) {
    *out = (target){0};
    // A URL is not quoted: it may hold a password or a token.
    if (slice_find(text, SLICE("://")) != SLICE_NOWHERE)
        return failure(STATUS_INVALID, "a URL is not a target; write its host alone, like api.example.com");
    status result = parse(text, out);
    if (!result)
        return STATUS_OK;
    target_free(out);
    return failure(result, "\"%.*s\" is not a target: %s", SLICE_ARGS(slice_head(text, HOST_MAX)),
                   status_message());
}

static bool pattern_has(const pattern *self, slice name, match_purpose purpose) {
    status result = pattern_find(self, name, 0, &name);
    return result == STATUS_OK || (result != STATUS_NOT_FOUND && purpose == MATCH_TO_RESTRICT);
}

bool target_has_address(const target *self, const ip_address *candidate) {
    // IPv4 is held inside IPv6, but ::/0 does not mean it.
    return (self->kind == TARGET_ADDRESS || self->kind == TARGET_RANGE) &&
           address_is_v4(candidate) == address_is_v4(&self->network) &&
           address_is_within(candidate, &self->network, self->bits);
}

bool target_has_host(const target *self, const host *candidate, match_purpose purpose) {
    slice name = host_view(candidate);
    switch (self->kind) {
    case TARGET_NAME:
        return slice_equal(name, self->name);
    case TARGET_SUBDOMAINS:
        return name.length > self->name.length && slice_ends_with(name, self->name) &&
               name.data[name.length - self->name.length - 1] == '.';
    case TARGET_ADDRESS:
    case TARGET_RANGE:
        return candidate->is_address && target_has_address(self, &candidate->address);
    case TARGET_PATTERN:
        return pattern_has(self->pattern, name, purpose);
    }
    return purpose == MATCH_TO_RESTRICT;
}

bool target_has_port(const target *self, uint16_t port) {
    return self->port ? port == self->port : port == 80 || port == 443;
}

bool target_has(const target *self, const authority *candidate, match_purpose purpose) {
    return target_has_port(self, candidate->port) && target_has_host(self, &candidate->host, purpose);
}

bool target_is_broad(const target *self) {
    if (self->kind != TARGET_SUBDOMAINS)
        return false;
    char name[HOST_MAX + 1] = {0};
    bytes_copy(name, HOST_MAX, self->name);
    return name_is_public_suffix(name);
}

void target_free(target *self) {
    pattern_free(self->pattern);
    free(self->text);
    *self = (target){0};
}
