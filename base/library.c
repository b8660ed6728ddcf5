#include "base/library.h"

#include "base/buffer.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static status explain(const char *file) {
    // With no descriptor to spare, the loader would send the owner after a package.
    int probe = open("/", O_RDONLY | O_CLOEXEC);
    if (probe < 0)
        return failure(STATUS_SYSTEM, "cannot load %s: %s", file, status_error_text(errno));
    close(probe);
    const char *cause = dlerror();
    return failure(STATUS_SYSTEM, "cannot load %s (%s); install the package that has it", file,
                   cause ? cause : "a function is missing");
}

status library_load(const char *file, const char *const *names, void *table, bool *is_loaded) {
    if (*is_loaded)
        return STATUS_OK;
    void *library = dlopen(file, RTLD_NOW | RTLD_GLOBAL);
    if (!library)
        return explain(file);
    for (size_t i = 0; names[i]; i++) {
        void *function = dlsym(library, names[i]);
        if (!function)
            return explain(file);
        bytes_copy((char *)table + i * sizeof function, sizeof function,
                   slice_bytes(&function, sizeof function));
    }
    *is_loaded = true;
    return STATUS_OK;
}
