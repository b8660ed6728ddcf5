// A user namespace in which this process keeps its user and group, and has all capabilities. So no mode stops
// it on a file of that user and group, and it has no more right to any other.
#pragma once

#include "base/status.h"

// There is no way back. `others` has the CLONE_ flags of any namespaces to make along with it.
MUST_USE status user_namespace_enter(int others);
