#include "run/job/engine.h"

#include "base/encoding.h"
#include "base/os/child.h"
#include "base/os/process.h"
#include "base/os/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define SYSTEM_FOLDERS "/usr/bin:/usr/local/bin:/bin:/run/current-system/sw/bin"
#define LAST_RESORT ". Or pass --unconfined, and the command can ignore the proxy and read the vault"

static bool reads_as(const char *path, const char *value) {
    CLEANUP(buffer_free) buffer text = {.ceiling = 1 << 20};
    return file_read(path, &text) == STATUS_OK && slice_is(slice_without_line_end(buffer_view(&text)), value);
}

// A user namespace that does not map root shows root's files, like any stranger's, as the overflow user's.
static bool is_root(uid_t owner) {
    if (owner == 0)
        return true;
    CLEANUP(buffer_free) buffer map = {0};
    char number[16];
    if (owner == geteuid() || !text_format(number, sizeof number, "%u", owner) ||
        !reads_as("/proc/sys/kernel/overflowuid", number) || file_read("/proc/self/uid_map", &map))
        return false;
    return slice_find(buffer_view(&map), SLICE("4294967295")) == SLICE_NOWHERE;
}

// `path` has no symbolic link in it.
static bool only_root_can_change(file_path path) {
    for (;; path = file_path_parent(path.text)) {
        struct stat about;
        if (lstat(path.text, &about) < 0 || !is_root(about.st_uid) || about.st_mode & (S_IWGRP | S_IWOTH))
            return false;
        if (slice_is(slice_of(path.text), "/"))
            return true;
    }
}

// The resolved path is both checked and returned, so a link that changes later changes nothing.
static bool find_among(slice folders, file_path *out, file_path *distrusted) {
    while (folders.length) {
        slice folder = slice_cut(&folders, ':');
        file_path named;
        struct stat about;
        if (!slice_starts_with(folder, SLICE("/")) ||
            file_path_format(&named, "%.*s/bwrap", SLICE_ARGS(folder)) || !realpath(named.text, out->text) ||
            stat(out->text, &about) < 0 || !S_ISREG(about.st_mode) || access(out->text, X_OK) < 0)
            continue;
        // A link could name any of root's programs, and have it run outside with bubblewrap's arguments.
        if (slice_ends_with(slice_of(out->text), SLICE("/bwrap")) && only_root_can_change(*out))
            return true;
        *distrusted = named;
    }
    return false;
}

status engine_locate(engine *self) {
    file_path *out = &self->path;
    file_path distrusted = {""};
    // The system's folders come before PATH: an agent that root started writes files that belong to root.
    if (find_among(SLICE(SYSTEM_FOLDERS), out, &distrusted) ||
        find_among(slice_of(getenv("PATH")), out, &distrusted))
        return STATUS_OK;
    if (distrusted.text[0])
        return failure(STATUS_NOT_FOUND,
                       "will not confine with %s: someone other than root can change it or a folder above "
                       "it. Install the system's bubblewrap package" LAST_RESORT,
                       distrusted.text);
    return failure(STATUS_NOT_FOUND, "bubblewrap is not installed. Install it: `sudo apt install "
                                     "bubblewrap`, or the same with dnf, zypper or pacman -S" LAST_RESORT);
}

static status ask_version(file_path path, buffer *answer) {
    HELD_SIGNALS before = signals_hold(); // so that the child is gone before this process is
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return failure_errno("cannot start %s", path.text);
    CLEANUP(descriptor_close) int reading = ends[0], writing = ends[1];
    char *words[] = {path.text, (char[]){"--version"}, NULL};
    pid_t child = child_spawn(path.text, words, environ,
                              &(child_options){CHILD_DESCRIPTORS(CHILD_NULL, writing, CHILD_SAME)});
    if (child < 0)
        return failure(STATUS_SYSTEM, "cannot start %s: %s", path.text, status_error_text(errno));
    descriptor_close(&writing);
    status result = descriptor_read_all(reading, answer);
    descriptor_close(&reading);
    child_wait(child);
    return result;
}

status engine_check_version(engine *out) {
    CLEANUP(buffer_free) buffer answer = {.ceiling = 4096};
    TRY(ask_version(out->path, &answer));
    slice version = slice_of(buffer_text(&answer));
    if (!slice_skip(&version, SLICE("bubblewrap ")) || strverscmp(version.data, BUBBLEWRAP_MINIMUM) < 0)
        return failure(STATUS_NOT_FOUND,
                       "stile needs bubblewrap " BUBBLEWRAP_MINIMUM " or later, and `%s --version` says "
                       "\"%.*s\". Install a newer one" LAST_RESORT,
                       out->path.text,
                       SLICE_ARGS(slice_head(slice_without_line_end(buffer_view(&answer)), 60)));
    out->sets_modes = strverscmp(version.data, "0.5") >= 0;
    return STATUS_OK;
}

status engine_find(engine *out) {
    TRY(engine_locate(out));
    return engine_check_version(out);
}

bool engine_needs_apparmor_profile(void) {
    return reads_as("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1");
}

static const struct {
    const char *path, *value, *advice;
} switches[] = {
    {"/proc/sys/user/max_user_namespaces", "0",
     "user namespaces are off. Turn them on: `sudo sysctl user.max_user_namespaces=15000`"},
    {"/proc/sys/user/max_net_namespaces", "0",
     "network namespaces are off. Turn them on: `sudo sysctl user.max_net_namespaces=15000`"},
    {"/proc/sys/user/max_mnt_namespaces", "0",
     "mount namespaces are off. Turn them on: `sudo sysctl user.max_mnt_namespaces=15000`"},
    {"/proc/sys/user/max_pid_namespaces", "0",
     "process namespaces are off. Turn them on: `sudo sysctl user.max_pid_namespaces=15000`"},
    {"/proc/sys/user/max_ipc_namespaces", "0",
     "IPC namespaces are off. Turn them on: `sudo sysctl user.max_ipc_namespaces=15000`"},
    {"/proc/sys/kernel/unprivileged_userns_clone", "0",
     "user namespaces are for root alone. Allow them: `sudo sysctl kernel.unprivileged_userns_clone=1`"},
};

static bool mentions(slice printed, const char *words) {
    return slice_find(printed, slice_of(words)) != SLICE_NOWHERE;
}

static bool is_in_container(void) {
    return access("/.dockerenv", F_OK) == 0 || access("/run/.containerenv", F_OK) == 0 ||
           access("/run/systemd/container", F_OK) == 0 || getenv("KUBERNETES_SERVICE_HOST");
}

// The stile on PATH, if there is one, may be another copy.
static const char *advise_profile(buffer *room) {
    file_path program;
    buffer_put_text(room, "AppArmor limits user namespaces. Load a profile that grants them to stile: `");
    shell_quote(slice_of(process_find_program(&program) ? "stile" : program.text), room);
    buffer_put_text(room, " doctor --apparmor | sudo tee /etc/apparmor.d/stile && sudo apparmor_parser -r "
                          "/etc/apparmor.d/stile`");
    return buffer_text(room);
}

// NULL if the failure is of another kind, such as a path that cannot be mounted.
static const char *find_advice(slice printed, buffer *room) {
    if (mentions(printed, "mount proc"))
        return "parts of /proc are masked, as in a container. Start it with `--security-opt "
               "systempaths=unconfined` (Docker) or `--security-opt unmask=ALL` (Podman)";
    if (mentions(printed, "create file") && mentions(printed, "No such device or address"))
        return "bubblewrap before 0.5 cannot mount over a socket. Install a newer one, or put the socket's "
               "folder "
               "in a `hide` line";
    if (!mentions(printed, "namespace") && !mentions(printed, "id map") && !mentions(printed, "loopback") &&
        !mentions(printed, "make / slave") && !mentions(printed, "pivot_root"))
        return NULL;
    for (size_t i = 0; i < COUNT(switches); i++)
        if (reads_as(switches[i].path, switches[i].value))
            return switches[i].advice;
    if (engine_needs_apparmor_profile())
        return advise_profile(room);
    if (mentions(printed, "ENOSPC"))
        return "no more namespaces can be made. Raise the limits that `sysctl user` shows, or start stile "
               "outside any other sandbox";
    if (is_in_container())
        return "this container forbids namespaces. Start it with `--security-opt seccomp=unconfined "
               "--security-opt apparmor=unconfined --security-opt systempaths=unconfined`, or run stile "
               "outside it";
    return "the kernel refused a namespace. Start stile outside any other sandbox or chroot, on a kernel "
           "with user namespaces (under Windows, WSL 2)";
}

status engine_explain(slice printed) {
    CLEANUP(buffer_free) buffer room = {0};
    const char *advice = find_advice(printed, &room);
    slice said = slice_head(slice_cut(&printed, '\n'), 300);
    if (!said.length)
        said = SLICE("bubblewrap ended without a word");
    // A failure with no known advice does not show that this machine cannot confine, so running unconfined
    // is not suggested.
    if (!advice)
        return failure(STATUS_SYSTEM, "cannot confine (%.*s): %s", SLICE_ARGS(said),
                       mentions(said, "Too many open files") ? MORE_DESCRIPTORS
                                                             : "`stile doctor` checks the set-up");
    return failure(STATUS_SYSTEM, "cannot confine (%.*s): %s" LAST_RESORT, SLICE_ARGS(said), advice);
}
