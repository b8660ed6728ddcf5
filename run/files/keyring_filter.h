// The kernel's keyrings belong to the user and not to a namespace. They can hold Kerberos tickets
// and cached passphrases.
#pragma once

#include "base/status.h"

// A seccomp program under which the kernel seems to have no keyrings, in a file that is ready to be read.
MUST_USE status keyring_filter_make(int *descriptor);
