// Chromium reads no variable for its roots, only NSS's database in the home folder. The owner's may hold
// private keys and is hidden, so the private home gets one with stile's CA alone.
#pragma once

#include "run/files/file_plan.h"

// Does nothing where NSS's certutil is not installed.
MUST_USE status browser_trust_supply(const home *where, slice ca_certificate, file_plan *files);
