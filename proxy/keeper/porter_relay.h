// The porter's relay from a published port of the host's to the same port inside. It reads nothing that it
// carries.
#pragma once

#include "base/language.h"

// Accepts one connection, and relays it in a process that ends with the caller.
void porter_relay_accept(int listener, uint16_t port);
