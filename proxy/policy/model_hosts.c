#include "proxy/policy/model_hosts.h"

#include "base/listing.h"

static const unsigned char hosts[] = {
#include "conf/model-hosts.txt.inc"
};

bool model_hosts_have(slice name) {
    for (listing each = {.lines = slice_bytes(hosts, sizeof hosts)}; listing_advance(&each);)
        if (slice_equal(each.word, name))
            return true;
    return false;
}
