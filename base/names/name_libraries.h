// libpsl, which holds the public suffix list, and libidn2, for international names. Most names need neither.
#pragma once

#include "base/library.h"

#include <idn2.h>

#define IDN_FUNCTIONS(X) X(idn2_strerror) X(idn2_to_ascii_8z) X(idn2_to_unicode_8z8z)
extern LIBRARY_TABLE(idn_functions, IDN_FUNCTIONS) idn;

// This must have succeeded before anything else here is used.
MUST_USE status name_libraries_load(void);

// These use the list that is built into libpsl. It needs no file, so the keeper and the worker agree.
bool name_is_public_suffix(const char *name);
// Leaves out the private part of the list: the suffixes under which a company hands out names.
bool name_is_icann_suffix(const char *name);
// Points into `name`. NULL for a public suffix.
const char *name_registrable_domain(const char *name);
