// The machine's own files: the root, the kernel's folders, programs, and sockets.
#include "base/table.h"
#include "run/files/file_survey.h"

#include <unistd.h>

// The kernel lets user 0 write these with no capability, and some make it run a program outside.
static const char *const root_controls[] = {"/proc/sys", "/proc/sysrq-trigger", "/proc/irq",  "/proc/bus",
                                            "/proc/fs",  "/proc/acpi",          "/proc/scsi", "/proc/driver"};

static status add_kernel(file_survey *self) {
    TRY(mounts_add(&self->mounts, (mount_entry){"/", .role = survey_get_default_role(self)}));
    TRY(mounts_add(&self->mounts, (mount_entry){"/proc", .role = MOUNT_PROC}));
    TRY(mounts_add(&self->mounts, (mount_entry){"/dev", .role = MOUNT_DEV}));
    TRY(mounts_add(&self->mounts, (mount_entry){"/sys", .role = MOUNT_GUARDED}));
    for (size_t i = 0; i < COUNT(root_controls) && geteuid() == 0; i++)
        TRY(mounts_add(&self->mounts, (mount_entry){root_controls[i], .role = MOUNT_KEPT}));
    return STATUS_OK;
}

// Version managers such as fnm put a folder of the runtime folder on PATH.
static status keep_programs(file_survey *self) {
    const char *runtime = getenv("XDG_RUNTIME_DIR");
    for (slice folders = slice_of(getenv("PATH")); folders.length;) {
        slice written = slice_cut(&folders, ':');
        file_path folder, real;
        TRY(file_path_format(&folder, "%.*s", SLICE_ARGS(written)));
        bool is_covered = path_is_within(folder.text, "/run") || path_is_within(folder.text, "/var/run") ||
                          (runtime && *runtime == '/' && path_is_within(folder.text, runtime));
        if (is_covered && agent_path_resolve(self->reach, folder.text, LINKS_REFUSED, &real) == STATUS_OK)
            TRY(mounts_add(&self->mounts, (mount_entry){folder.text, .role = MOUNT_KEPT}));
    }
    return STATUS_OK;
}

static bool is_socket(const char *path) {
    CLEANUP(path_walk_free) path_walk walk = {0};
    return path_walk_follow(path, &walk) == STATUS_OK && walk.kind == PATH_SOCKET;
}

// Covers the host's Unix sockets. Neither a read-only mount nor a network namespace stops a
// connection to one.
static status mask_sockets(file_survey *self) {
    enum { FIELDS_BEFORE_PATH = 7 };
    CLEANUP(buffer_free) buffer listing = {0};
    CLEANUP(table_free) table seen = {0};
    TRY(file_read("/proc/net/unix", &listing));
    for (slice rest = buffer_view(&listing); rest.length;) {
        slice line = slice_cut(&rest, '\n');
        for (int i = 0; i < FIELDS_BEFORE_PATH; i++)
            slice_next_word(&line);
        if (!slice_skip(&line, SLICE(" ")) || !slice_starts_with(line, SLICE("/")) || table_get(&seen, line))
            continue;
        TRY(table_put(&seen, line, self));
        file_path path;
        TRY(file_path_format(&path, "%.*s", SLICE_ARGS(line)));
        if (is_socket(path.text))
            TRY(mounts_add(&self->mounts, (mount_entry){path.text, .role = MOUNT_HIDE}));
    }
    return STATUS_OK;
}

status survey_host(file_survey *self, const rule_files *rules) {
    TRY(add_kernel(self));
    TRY(keep_programs(self));
    for (size_t i = 0; i < rules->sockets.count; i++) {
        file_path path;
        TRY(survey_locate(self, slice_of(rules->sockets.items[i]), self->project.text, &path));
        TRY(is_socket(path.text) ? mounts_add(&self->mounts, (mount_entry){path.text, .role = MOUNT_SOCKET})
                                 : STATUS_OK);
    }
    return mask_sockets(self);
}
