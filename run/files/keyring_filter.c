#include "run/files/keyring_filter.h"

#include "base/os/file.h"

#include <errno.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <unistd.h>

DEFINE_OWNED(void, seccomp_release)

// A program of an architecture that the filter does not know is killed.
static int add_older_architectures(void *filter) {
    if (seccomp_arch_native() == SCMP_ARCH_AARCH64)
        return seccomp_arch_add(filter, SCMP_ARCH_ARM);
    if (seccomp_arch_native() == SCMP_ARCH_X86_64)
        return seccomp_arch_add(filter, SCMP_ARCH_X86);
    return 0;
}

status keyring_filter_make(int *descriptor) {
    static const int calls[] = {SCMP_SYS(add_key), SCMP_SYS(request_key), SCMP_SYS(keyctl)};
    CLEANUP(descriptor_close) int file = memfd_create("stile", MFD_CLOEXEC);
    if (file < 0)
        return failure_errno("cannot make a file in memory");
    OWNED(seccomp_release) void *filter = seccomp_init(SCMP_ACT_ALLOW);
    int error = filter ? add_older_architectures(filter) : -ENOMEM;
    for (size_t i = 0; i < COUNT(calls) && !error; i++)
        error = seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), calls[i], 0);
    if (!error)
        error = seccomp_export_bpf(filter, file);
    if (error || lseek(file, 0, SEEK_SET) < 0)
        return failure(STATUS_SYSTEM, "cannot build a seccomp filter: %s",
                       status_error_text(error ? -error : errno));
    *descriptor = descriptor_take(&file);
    return STATUS_OK;
}
