#include "config/open_hosts.h"

#include "base/listing.h"
#include "base/names/host.h"

static const unsigned char hosts[] = {
#include "conf/open-hosts.txt.inc"
};

static listing before_first(void) {
    return (listing){.lines = slice_bytes(hosts, sizeof hosts)};
}

slice open_hosts_kind_of(slice name) {
    listing best = {0};
    for (listing each = before_first(); listing_advance(&each);)
        if (host_name_is_within(name, each.word) && each.word.length > best.word.length)
            best = each;
    return best.kind;
}

bool open_hosts_has_within(slice domain) {
    for (listing each = before_first(); listing_advance(&each);)
        if (host_name_is_within(each.word, domain))
            return true;
    return false;
}
