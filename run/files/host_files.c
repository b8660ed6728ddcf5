// The machine's own files: the root, the kernel's folders, what resolvers read, and sockets.
#include "base/table.h"
#include "proxy/channel/inside.h"
#include "run/files/file_survey.h"

#include <sys/utsname.h>
#include <unistd.h>

// The kernel lets user 0 write these with no capability, and some make it run a program outside.
static const char *const root_controls[] = {"/proc/sys", "/proc/sysrq-trigger", "/proc/irq",  "/proc/bus",
                                            "/proc/fs",  "/proc/acpi",          "/proc/scsi", "/proc/driver"};

static status add_kernel(file_survey *self) {
    TRY(mounts_add(&self->mounts, (mount){"/", .role = self->all_files ? MOUNT_WORKSPACE : MOUNT_KEPT}));
    TRY(mounts_add(&self->mounts, (mount){"/proc", .role = MOUNT_PROC}));
    TRY(mounts_add(&self->mounts, (mount){"/dev", .role = MOUNT_DEV}));
    TRY(mounts_add(&self->mounts, (mount){"/sys", .role = MOUNT_GUARDED}));
    for (size_t i = 0; i < COUNT(root_controls) && geteuid() == 0; i++)
        TRY(mounts_add(&self->mounts, (mount){root_controls[i], .role = MOUNT_KEPT}));
    return STATUS_OK;
}

static status add_text(file_survey *self, const char *path, const buffer *text) {
    slice kept;
    TRY(buffer_status(text));
    TRY(arena_copy(&self->mounts.memory, buffer_view(text), &kept));
    return mounts_add(&self->mounts, (mount){path, MOUNT_TEXT, .text = kept.data});
}

static status add_hosts(file_survey *self) {
    CLEANUP(buffer_free) buffer text = {0};
    buffer_put_text(&text, "127.0.0.1 localhost\n::1 localhost\n");
    struct utsname machine;
    if (uname(&machine) == 0)
        buffer_printf(&text, "127.0.0.1 %s\n", machine.nodename);
    return add_text(self, "/etc/hosts", &text);
}

// The other databases stay as they are: users and groups may come from elsewhere than /etc/passwd.
static status add_name_services(file_survey *self) {
    static const char path[] = "/etc/nsswitch.conf";
    CLEANUP(buffer_free) buffer before = {0}, text = {0};
    status result = file_read(path, &before);
    if (result)
        return result == STATUS_NOT_FOUND ? STATUS_OK : result;
    for (slice rest = buffer_view(&before); rest.length;) {
        slice line = slice_trim(slice_cut(&rest, '\n'));
        if (!slice_starts_with(line, SLICE("hosts")))
            buffer_printf(&text, "%.*s\n", SLICE_ARGS(line));
    }
    buffer_put_text(&text, "hosts: files dns\n");
    return add_text(self, path, &text);
}

static status add_resolver(file_survey *self) {
    // With no search line, resolvers take a domain from the machine's name.
    static const char settings[] = "nameserver " STUB_RESOLVER "\nsearch .\n";
    TRY(mounts_add(&self->mounts, (mount){"/etc/resolv.conf", MOUNT_TEXT, .text = settings}));
    TRY(add_hosts(self));
    return add_name_services(self);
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
            TRY(mounts_add(&self->mounts, (mount){path.text, .role = MOUNT_HIDE}));
    }
    return STATUS_OK;
}

static status pass_socket(file_survey *self, const char *named) {
    file_path path;
    TRY(file_path_format(&path, "%s/%s", *named == '/' ? "" : self->workspace.text, named));
    if (!is_socket(path.text))
        return failure(STATUS_INVALID, "--socket %s: there is no socket there; start its server first",
                       named);
    return mounts_add(&self->mounts, (mount){path.text, .role = MOUNT_SOCKET});
}

status survey_host(file_survey *self, const char *const *passed_sockets) {
    TRY(add_kernel(self));
    TRY(add_resolver(self));
    for (; passed_sockets && *passed_sockets; passed_sockets++)
        TRY(pass_socket(self, *passed_sockets));
    return mask_sockets(self);
}
