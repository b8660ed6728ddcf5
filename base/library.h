// Loads a shared library when a process first needs it, so that the other roles never map it.
//
// A module lists the functions that it calls, and calls them through a table that has their real types:
//
//     #define ZIP_FUNCTIONS(X) X(zip_open) X(zip_close)
//     LIBRARY_TABLE(zip_functions, ZIP_FUNCTIONS) zip;
//     TRY(LIBRARY_LOAD(zip, "libzip.so.4", ZIP_FUNCTIONS));
//     zip.zip_open(...);
//
// cmake/dependencies.cmake finds each file's name, and tells the package that it is needed.
#pragma once

#include "base/status.h"

#define LIBRARY_MEMBER(name) __typeof__(name) *(name);
#define LIBRARY_NAME(name) #name,
#define LIBRARY_TABLE(tag, FUNCTIONS)                                                                        \
    struct tag {                                                                                             \
        FUNCTIONS(LIBRARY_MEMBER)                                                                            \
        bool is_loaded;                                                                                      \
    }
#define LIBRARY_LOAD(table, file, FUNCTIONS)                                                                 \
    library_load(file, (const char *const[]){FUNCTIONS(LIBRARY_NAME) NULL}, &(table), &(table).is_loaded)

// Fills `table` with a pointer for each name, which may also be in a library that this one uses. `names`
// ends with NULL. The library stays loaded, and its symbols serve those that are loaded later. Call it
// before any sandbox. Once it has set *is_loaded, it does nothing.
MUST_USE status library_load(const char *file, const char *const *names, void *table, bool *is_loaded);
