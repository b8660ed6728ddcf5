// The AppArmor profile that lets `stile run` make user namespaces.
#pragma once

#include "base/status.h"

// Prints it for the path that this program has, since that is what a profile attaches to.
MUST_USE status apparmor_print_profile(void);
