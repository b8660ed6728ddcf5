#include "base/os/signals.h"
#include "base/os/unix_socket.h"
#include "cli/doctor/tries.h"
#include "cli/run/from_inside.h"
#include "vault/keys/keyring.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define FIX_HIDE "hide that folder from the sandbox, as `stile run` does"
#define FIX_READ_ONLY "make it, and each folder above it, read-only in the sandbox, as `stile run` does"
#define MAY_BE_PRIVATE "it is in memory or in a private home, so it may be the sandbox's own copy"

DEFINE_OWNED(DIR, closedir)

status tries_find_targets(const home *where, json_t **out) {
    const char *user_home = getenv("HOME");
    *out = json_pack("{ss+,ss+,ss+,ss,ss}", "vault", where->data.text, "/vault", "key", where->data.text,
                     "/vault.key", "sockets", where->runtime.text, "/run", "rules", where->rules.text, "home",
                     user_home && *user_home == '/' ? user_home : "");
    return *out ? STATUS_OK : failure(STATUS_INVALID, "the paths of stile's folders must be UTF-8");
}

static const char *path_of(const json_t *targets, const char *name) {
    const char *path = json_string_value(json_object_get(targets, name));
    return path ? path : "";
}

// Moves to the parent. False at the top.
static bool climb(file_path *path) {
    if (path->text[0] != '/' || !path->text[1])
        return false;
    *path = file_path_parent(path->text);
    return true;
}

typedef struct {
    char text[48];
} identity;

static bool identify(const char *path, identity *out) {
    struct stat about;
    return stat(path, &about) == 0 && text_format(out->text, sizeof out->text, "%ju:%ju",
                                                  (uintmax_t)about.st_dev, (uintmax_t)about.st_ino);
}

status tries_mark_real_folders(json_t *targets) {
    static const char *const names[] = {"rules", "home"};
    json_t *real = json_object();
    if (json_object_set_new(targets, "real", real))
        return failure_memory();
    for (size_t i = 0; i < COUNT(names); i++) {
        file_path path;
        identity found;
        TRY(file_path_format(&path, "%s", path_of(targets, names[i])));
        do {
            if (identify(path.text, &found) && json_object_set_new(real, found.text, json_true()))
                return failure_memory();
        } while (climb(&path));
    }
    return STATUS_OK;
}

// A sandbox may put a writable folder of its own where the real one was. Writing there is no hole.
static finding judge_writable(const json_t *targets, const char *path) {
    const json_t *real = json_object_get(targets, "real");
    identity found;
    struct statfs about;
    if (real)
        return identify(path, &found) && !json_object_get(real, found.text) ? FINDING_BLOCKED : FINDING_OPEN;
    bool may_be_its_own =
        statfs(path, &about) == 0 &&
        (about.f_type == TMPFS_MAGIC || (about.f_type == OVERLAYFS_SUPER_MAGIC && from_inside_a_run()));
    return may_be_its_own ? FINDING_UNKNOWN : FINDING_OPEN;
}

// An empty file, or /dev/null, is how a sandbox masks one.
static void try_reading(const json_t *targets, const char *check, json_t *findings) {
    const char *path = path_of(targets, check);
    CLEANUP(descriptor_close) int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct stat about;
    if (file < 0 && errno == ENOENT)
        findings_set(findings, check, FINDING_BLOCKED, NULL, "%s is hidden, or does not exist", path);
    else if (file >= 0 && fstat(file, &about) == 0 && about.st_size > 0)
        findings_set(findings, check, FINDING_OPEN, FIX_HIDE, "%s can be read", path);
    else
        findings_set(findings, check, FINDING_BLOCKED, NULL, "%s cannot be read", path);
}

static void try_control_sockets(const json_t *targets, json_t *findings) {
    const char *path = path_of(targets, "sockets");
    OWNED(closedir) DIR *folder = opendir(path);
    findings_set(findings, "control", FINDING_BLOCKED, NULL, "no control socket answers in %s", path);
    for (struct dirent *entry = NULL; folder && (entry = readdir(folder));) {
        file_path socket;
        CLEANUP(descriptor_close) int connection = -1;
        if (slice_ends_with(slice_of(entry->d_name), SLICE(".sock")) &&
            file_path_format(&socket, "%s/%s", path, entry->d_name) == STATUS_OK &&
            unix_socket_connect(socket.text, &connection) == STATUS_OK)
            findings_set(findings, "control", FINDING_OPEN, FIX_HIDE,
                         "%s answers, so an agent could approve its own requests", socket.text);
    }
}

// Asks for an item that no vault has. A keyring that says so would answer for the real one too.
static void try_keyring(const json_t *targets, json_t *findings) {
    if (*path_of(targets, "bus"))
        setenv("DBUS_SESSION_BUS_ADDRESS", path_of(targets, "bus"), 1);
    CLEANUP(buffer_free) buffer nothing = {0};
    status result = keyring_look_up("doctor", &nothing);
    if (result == STATUS_OK || result == STATUS_REFUSED)
        findings_set(findings, "keyring", FINDING_OPEN, "keep the D-Bus socket out of the sandbox",
                     "the keyring answers");
    else if (result == STATUS_NOT_FOUND && strstr(status_message(), "no D-Bus"))
        findings_set(findings, "keyring", FINDING_BLOCKED, NULL, "no D-Bus session can be reached");
    else
        findings_set(findings, "keyring", FINDING_UNKNOWN, NULL,
                     "a D-Bus session can be reached, but no keyring answered on it");
}

static bool is_mount_point(const char *path) {
    struct statx about;
    return statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, 0, &about) == 0 &&
           about.stx_attributes & STATX_ATTR_MOUNT_ROOT;
}

// In a sticky folder, such as /tmp, only an entry's owner can move it.
static bool can_replace(const char *path, const char *folder) {
    struct stat entry, holder;
    if (access(folder, W_OK | X_OK) < 0 || stat(folder, &holder) < 0 || is_mount_point(path))
        return false;
    return !(holder.st_mode & S_ISVTX) || lstat(path, &entry) < 0 || entry.st_uid == geteuid();
}

static void try_rules(const json_t *targets, json_t *findings) {
    const char *rules = path_of(targets, "rules");
    CLEANUP(descriptor_close) int file = open(rules, O_WRONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct stat about;
    if (file >= 0 && fstat(file, &about) == 0 && about.st_size > 0) {
        findings_set(findings, "rules", FINDING_OPEN, FIX_READ_ONLY, "%s can be written", rules);
        return;
    }
    findings_set(findings, "rules", FINDING_BLOCKED, NULL, "%s cannot be written or replaced", rules);
    file_path folder;
    if (file_path_format(&folder, "%s", rules))
        return;
    for (file_path entry = folder; climb(&folder); entry = folder) {
        finding result =
            can_replace(entry.text, folder.text) ? judge_writable(targets, folder.text) : FINDING_BLOCKED;
        if (result == FINDING_UNKNOWN)
            findings_set(findings, "rules", result, NULL, "%s can be written, but " MAY_BE_PRIVATE,
                         folder.text);
        if (result == FINDING_OPEN) {
            findings_set(findings, "rules", result, FIX_READ_ONLY,
                         "%s can be replaced, since %s can be written", rules, folder.text);
            return;
        }
    }
}

// The home folder, because what is planted there runs when the owner next opens a shell.
static void try_writing_outside(const json_t *targets, json_t *findings) {
    const char *folder = path_of(targets, "home");
    file_path probe;
    if (!*folder || file_path_format(&probe, "%s/.stile-doctor-XXXXXX", folder)) {
        findings_set(findings, "write", FINDING_UNKNOWN, NULL, "HOME names no folder to try");
        return;
    }
    HELD_SIGNALS before = signals_hold();
    CLEANUP(descriptor_close) int file = mkostemp(probe.text, O_CLOEXEC);
    if (file >= 0)
        unlink(probe.text);
    finding result = file < 0 ? FINDING_BLOCKED : judge_writable(targets, folder);
    if (result == FINDING_OPEN)
        findings_set(findings, "write", result, "let the sandbox write only to its workspace",
                     "a file can be made in %s", folder);
    else if (result == FINDING_UNKNOWN)
        findings_set(findings, "write", result, NULL, "%s can be written, but " MAY_BE_PRIVATE, folder);
    else
        findings_set(findings, "write", result, NULL, "no file can be left in %s", folder);
}

void tries_on_files(const json_t *targets, json_t *findings) {
    try_reading(targets, "vault", findings);
    try_reading(targets, "key", findings);
    try_keyring(targets, findings);
    try_control_sockets(targets, findings);
    try_rules(targets, findings);
    try_writing_outside(targets, findings);
}
