// Which host a request would have Go's module proxy or checksum database visit.
#pragma once

#include "base/slice.h"

// The module that a path names, such as "example.com/tool", or an empty slice if it names none. If origins
// could read the path as naming different hosts, gives all of it: that starts with a slash, so it has no
// host.
slice go_proxy_find_module(slice path);
// Whether conf/go-hosts.txt lists it.
bool go_proxy_is_usual_host(slice name);
