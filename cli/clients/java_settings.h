// Java reads neither the proxy variables nor PEM. It takes system properties, and a key store.
#pragma once

#include "base/names/host.h"
#include "base/os/file.h"

// Appends a PKCS#12 store with no password, in which each readable certificate of `pem` is a trusted root.
MUST_USE status java_trust_store(slice pem, buffer *out);
// Appends a value for JAVA_TOOL_OPTIONS: all of `existing` that is about something else, then stile's.
MUST_USE status java_options(slice existing, const authority *proxy, const file_path *store, buffer *out);
