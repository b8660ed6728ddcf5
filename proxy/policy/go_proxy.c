#include "proxy/policy/go_proxy.h"

#include "base/ascii.h"
#include "base/listing.h"
#include "base/names/path_reading.h"

static const unsigned char hosts[] = {
#include "conf/go-hosts.txt.inc"
};

// Go writes a capital letter as "!" and the small one, and escapes the "!". It needs no other escape.
static bool has_one_reading(slice path) {
    for (slice rest = path; rest.length;) {
        if (slice_skip(&rest, SLICE("%21")))
            continue;
        char c = slice_take(&rest, 1).data[0];
        if (!ascii_is_alphanumeric(c) && !slice_contains(SLICE("/.-_~+@!"), c))
            return false;
    }
    return slice_starts_with(path, SLICE("/")) && slice_find(path, SLICE("//")) == SLICE_NOWHERE &&
           slice_find(path, SLICE("/./")) == SLICE_NOWHERE && !path_climbs(path);
}

// https://go.dev/ref/mod#goproxy-protocol and #checksum-database. A proxy may serve a checksum database too,
// under /sumdb/NAME.
slice go_proxy_find_module(slice path) {
    path = slice_cut(&path, '?');
    if (!has_one_reading(path))
        return path;
    slice rest = path;
    if (slice_skip(&rest, SLICE("/sumdb/sum.golang.org")) && !slice_starts_with(rest, SLICE("/")))
        return path;
    if (slice_is(rest, "/") || slice_is(rest, "/latest") || slice_is(rest, "/supported") ||
        slice_starts_with(rest, SLICE("/tile/")))
        return SLICE("");
    if (!slice_skip(&rest, SLICE("/lookup/")))
        slice_take(&rest, 1);
    slice module = slice_cut(&rest, '@');
    module.length -= slice_ends_with(module, SLICE("/"));
    return slice_contains(slice_head(module, slice_find_byte(module, '/')), '.') ? module : path;
}

bool go_proxy_is_usual_host(slice name) {
    return listing_has(slice_bytes(hosts, sizeof hosts), name);
}
