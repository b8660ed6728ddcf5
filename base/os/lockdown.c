#include "base/os/lockdown.h"

#include "base/os/file.h"

#include <errno.h>
#include <linux/capability.h>
#include <linux/landlock.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

status lockdown_drop_privileges(void) {
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        syscall(SYS_capset, &(struct __user_cap_header_struct){_LINUX_CAPABILITY_VERSION_3, 0}, none) < 0)
        return failure_errno("cannot drop privileges");
    return STATUS_OK;
}

status lockdown_close_files(void) {
    long version = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    if (version < 1)
        return failure(STATUS_NOT_FOUND, "this kernel has no Landlock");
    // Older headers lack the later members. A kernel accepts those that it does not know if they are zero.
    struct {
        uint64_t files, network, scopes;
    } handled = {
        .files = (UINT64_C(1) << (version >= 5   ? 16
                                  : version >= 3 ? 15
                                  : version == 2 ? 14
                                                 : 13)) -
                 1,
        .network = version >= 4 ? 1 : 0, // binding
        .scopes = version >= 6 ? 3 : 0,
    };
    CLEANUP(descriptor_close)
    int rules = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    if (rules < 0 || syscall(SYS_landlock_restrict_self, rules, 0) < 0)
        return failure(STATUS_SYSTEM, "cannot enter the Landlock sandbox: %s", status_error_text(errno));
    return STATUS_OK;
}
