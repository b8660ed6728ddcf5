// Finds the `stile serve` that a client started here should use.
#pragma once

#include "base/names/address.h"
#include "base/os/home.h"

// This project's, or else the latest. If none is running it says so, and gives the address where one would
// listen: a client that is pointed at nothing fails, while one with no proxy set would go direct.
MUST_USE status serving_find(const home *where, endpoint *address, file_path *project);
