#include "proxy/policy/model_hosts.h"

#include "base/listing.h"

static const unsigned char hosts[] = {
#include "conf/model-hosts.txt.inc"
};

bool model_hosts_have(slice name) {
    return listing_has(slice_bytes(hosts, sizeof hosts), name);
}
