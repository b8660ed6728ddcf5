#include "base/os/user_namespace.h"

#include "base/os/file.h"
#include "base/os/process.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <unistd.h>

static bool write_control(const char *path, const char *text) {
    CLEANUP(descriptor_close) int file = open(path, O_WRONLY | O_CLOEXEC);
    return file >= 0 && write(file, text, strlen(text)) > 0;
}

status user_namespace_enter(int others) {
    char user[32], group[32];
    text_format(user, sizeof user, "%u %u 1", geteuid(), geteuid());
    text_format(group, sizeof group, "%u %u 1", getegid(), getegid());
    if (unshare(CLONE_NEWUSER | others) < 0)
        return failure_errno("cannot make a user namespace");
    // An undumpable process may not write its own maps. This one has no key.
    prctl(PR_SET_DUMPABLE, 1);
    bool is_mapped = write_control("/proc/self/setgroups", "deny") &&
                     write_control("/proc/self/uid_map", user) && write_control("/proc/self/gid_map", group);
    process_make_undumpable();
    return is_mapped ? STATUS_OK : failure_errno("cannot use a user namespace");
}
