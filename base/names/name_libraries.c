#include "base/names/name_libraries.h"

#include <libpsl.h>

#define SUFFIX_FUNCTIONS(X) X(psl_builtin) X(psl_is_public_suffix2) X(psl_registrable_domain)
static LIBRARY_TABLE(suffix_functions, SUFFIX_FUNCTIONS) suffixes;
struct idn_functions idn;

status name_libraries_load(void) {
    TRY(LIBRARY_LOAD(idn, IDN_LIBRARY, IDN_FUNCTIONS));
    return LIBRARY_LOAD(suffixes, SUFFIXES_LIBRARY, SUFFIX_FUNCTIONS);
}

bool name_is_public_suffix(const char *name) {
    return suffixes.psl_is_public_suffix2(suffixes.psl_builtin(), name, PSL_TYPE_ANY);
}

bool name_is_icann_suffix(const char *name) {
    return suffixes.psl_is_public_suffix2(suffixes.psl_builtin(), name, PSL_TYPE_ICANN);
}

const char *name_registrable_domain(const char *name) {
    return suffixes.psl_registrable_domain(suffixes.psl_builtin(), name);
}
