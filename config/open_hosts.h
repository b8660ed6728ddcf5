// The built-in list of hosts that strangers share: conf/open-hosts.txt.
#pragma once

#include "base/slice.h"

// The kind of the longest listed name that is `name` or above it. Empty if there is none.
slice open_hosts_kind_of(slice name);
// Whether a listed name is `domain` or under it.
bool open_hosts_has_within(slice domain);
