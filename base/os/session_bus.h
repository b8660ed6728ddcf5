// The desktop's D-Bus.
#pragma once

#include "base/language.h"

// Whether the environment leads to a bus. Ask before GLib does: where it finds none, it launches one.
bool session_bus_is_named(void);
