#include "proxy/filter/issued/issuing_head.h"

#include "base/names/name_libraries.h"

// Only 307 and 308 make a client repeat a write (RFC 9110, 15.4).
static void read_location(const issuer *from, unsigned code, slice value) {
    CLEANUP(issued_url_free) issued_url url = {0};
    if (!issuer_resolve(from, value, &url))
        return;
    issued_item item = {ISSUED_URL, &url.to,
                        .method = code == 307 || code == 308 ? from->method : SLICE("GET"),
                        .path = buffer_view(&url.path)};
    from->take(from->context, &item, issuer_is_trusted(from));
}

// RFC 6265, 5.3, steps 5 and 6.
static bool may_set_for(const host *setter, const host *domain) {
    return !setter->is_address && host_name_is_within(host_view(setter), host_view(domain)) &&
           name_libraries_load() == STATUS_OK && !name_is_public_suffix(domain->text);
}

static void read_cookie(const issuer *from, slice field) {
    issued_item item = {ISSUED_COOKIE, .to = from->to};
    issued_take_cookie(&field, &item.name, &item.value);
    slice written = {0};
    for (slice name, value; field.length;) {
        issued_take_cookie(&field, &name, &value);
        written = slice_is_any_case(name, "domain") ? value : written;
    }
    slice_skip(&written, SLICE("."));
    authority domain = {0};
    if (written.length && !host_parse(written, &domain.host) && may_set_for(&from->to->host, &domain.host)) {
        item.kind = ISSUED_DOMAIN_COOKIE;
        item.to = &domain;
    }
    from->take(from->context, &item, issuer_is_trusted(from));
}

// https://distribution.github.io/distribution/spec/auth/token/. The challenge names no account, so it holds
// whatever the request carried.
static void read_challenge(const issuer *from, slice field) {
    slice start = SLICE("realm=\"");
    if (!slice_is_any_case(slice_next_word(&field), "bearer") || slice_find(field, start) == SLICE_NOWHERE)
        return;
    field = slice_after(field, slice_find(field, start) + start.length);
    slice realm = slice_cut(&field, '"');
    CLEANUP(issued_url_free) issued_url url = {0};
    if (slice_find(realm, SLICE("://")) != SLICE_NOWHERE && issuer_resolve(from, realm, &url))
        from->take(from->context,
                   &(issued_item){ISSUED_REALM, from->to, &url.to, .path = buffer_view(&url.path)}, true);
}

void issuing_head_read(const issuer *from, const http_head *response) {
    for (size_t i = 0; i < response->field_count; i++) {
        const http_field *each = &response->fields[i];
        if (slice_is_any_case(each->name, "set-cookie"))
            read_cookie(from, each->value);
        else if (response->status / 100 == 3 && slice_is_any_case(each->name, "location"))
            read_location(from, response->status, each->value);
        else if (response->status == 401 && slice_is_any_case(each->name, "www-authenticate"))
            read_challenge(from, each->value);
    }
}
