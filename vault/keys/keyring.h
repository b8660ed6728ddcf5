// The desktop keyring (the Secret Service), through libsecret.
//
// Each call is made by a child process with a time limit. So a silent bus cannot hang stile, and GLib's
// threads and bus connection never enter the keeper. No call starts a bus or opens a dialogue.
#pragma once

#include "base/buffer.h"
#include "base/text_list.h"

// Both give STATUS_NOT_FOUND where there is no keyring to use. `id` tells one vault's item from another's.
MUST_USE status keyring_store(const char *id, const char *label, const char *text);
MUST_USE status keyring_look_up(const char *id, buffer *out);
MUST_USE status keyring_remove(const char *id);

// The value of the one item that has all these attributes, each a name and then a value. It may
// be any program's.
MUST_USE status keyring_search(const text_list *attributes, buffer *out);
