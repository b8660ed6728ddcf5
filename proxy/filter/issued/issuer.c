#include "proxy/filter/issued/issuer.h"

enum { HTTP_PORT = 80, HTTPS_PORT = 443 };

bool issuer_is_trusted(const issuer *self) {
    return !self->carried_strangers && (self->carried_own || !self->has_body);
}

static size_t find_path(slice url) {
    return size_min(slice_find_byte(url, '/'), slice_find_byte(url, '?'));
}

// RFC 3986, 5.2.2, but dot segments stay. A URL that has them is then not recognised, which is safe.
static void put_base(slice base, slice reference, buffer *out) {
    base = slice_cut(&base, '?');
    while (!slice_starts_with(reference, SLICE("?")) && base.length && !slice_ends_with(base, SLICE("/")))
        base.length--;
    buffer_put(out, base);
}

bool issuer_resolve(const issuer *self, slice written, issued_url *out) {
    slice rest = slice_cut(&written, '#');
    bool secure = self->secure;
    size_t colon = slice_find_byte(rest, ':');
    if (colon < find_path(rest)) {
        slice scheme = slice_cut(&rest, ':');
        secure = slice_is_any_case(scheme, "https");
        if ((!secure && !slice_is_any_case(scheme, "http")) || !slice_starts_with(rest, SLICE("//")))
            return false;
    }
    out->to = *self->to;
    slice base = self->path;
    if (slice_skip(&rest, SLICE("//"))) {
        if (authority_parse(slice_take(&rest, find_path(rest)), secure ? HTTPS_PORT : HTTP_PORT, &out->to))
            return false;
        base = SLICE("/");
    }
    if (!slice_starts_with(rest, SLICE("/")))
        put_base(base, rest, &out->path);
    buffer_put(&out->path, rest);
    return !out->path.failed;
}

void issued_url_free(issued_url *self) {
    buffer_free(&self->path);
}
