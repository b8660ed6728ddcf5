#include "proxy/keeper/child_environment.h"

#include "base/slice.h"

#include <unistd.h>

static bool starts_with_any(const char *variable, const char *prefixes) {
    for (slice rest = slice_of(prefixes), prefix; (prefix = slice_next_word(&rest)).length;)
        if (slice_starts_with(slice_of(variable), prefix))
            return true;
    return false;
}

void child_environment_choose(const char *prefixes, char *out[static CHILD_ENVIRONMENT_MAX]) {
    size_t count = 0;
    for (char **each = environ; *each && count + 1 < CHILD_ENVIRONMENT_MAX; each++)
        if (starts_with_any(*each, "OPENSSL_ LD_ ASAN_ LSAN_ UBSAN_") || starts_with_any(*each, prefixes))
            out[count++] = *each;
    out[count] = NULL;
}
