#include "proxy/policy/typed_url.h"

static uint16_t take_scheme(slice *text, typed_url *out) {
    size_t end = slice_find(*text, SLICE("://"));
    if (end == SLICE_NOWHERE || end > slice_find_byte(*text, '/')) {
        out->is_http = slice_contains(*text, '/');
        return 443;
    }
    slice scheme = slice_head(slice_take(text, end + 3), end);
    out->is_plain = slice_list_has(SLICE("http,ws"), scheme);
    out->is_http = out->is_plain || slice_list_has(SLICE("https,wss"), scheme);
    out->is_raw = !out->is_http;
    if (out->is_http)
        return out->is_plain ? 80 : 443;
    out->is_postgres = slice_list_has(SLICE("postgres,postgresql,jdbc:postgresql"), scheme);
    return out->is_postgres ? 5432 : slice_is_any_case(scheme, "ssh") ? 22 : 0;
}

status typed_url_parse(slice text, typed_url *out) {
    *out = (typed_url){0};
    out->query = slice_cut(&text, '#');
    text = slice_cut(&out->query, '?');
    uint64_t port = take_scheme(&text, out);
    slice name = slice_take(&text, slice_find_byte(text, '/'));
    out->path = text;
    if (slice_contains(name, '\\'))
        return failure(STATUS_INVALID, "clients disagree about a backslash before the path; write a slash");
    slice_cut_last(&name, '@');
    ip_address bare;
    if (!address_parse(name, &bare)) {
        size_t bracket = slice_find_byte(name, ']');
        slice rest = name;
        name = slice_take(&rest, bracket == SLICE_NOWHERE ? slice_find_byte(rest, ':') : bracket + 1);
        if (rest.length && !(slice_skip(&rest, SLICE(":")) && slice_to_number(rest, UINT16_MAX, &port)))
            port = 0;
    }
    if (port == 0)
        return failure(STATUS_INVALID, "the host needs a colon and a port from 1 to 65535");
    out->to.port = (uint16_t)port;
    return host_parse_typed(name, &out->to.host);
}

authority_text typed_url_target(const typed_url *self) {
    bool one_label = !self->to.host.is_address && !slice_contains(host_view(&self->to.host), '.');
    bool usual = !one_label && (self->to.port == 80 || self->to.port == 443);
    return authority_format(&self->to, usual ? self->to.port : 0);
}
