// Tells whether a pattern takes in names that anyone can register, as the wildcard *.com would.
#pragma once

#include "base/names/target.h"

// Tries names made from the pattern's own words, so it can miss, and is never wrong when it finds one. The
// name that it found goes in `example`.
bool broad_pattern_find(const target *wanted, host *example);
