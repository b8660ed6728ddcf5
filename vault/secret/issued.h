// What the vault issues and the worker must recognize: certificates for inspected hosts, and clients' tokens.
#pragma once

#include "base/clock.h"

#define LEAF_LIFETIME DAYS(7)

// A token starts with this. Only its SHA-256 is stored, in hexadecimal.
#define CLIENT_TOKEN_START "stile_"
