#include "run/monitor/call.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum { NONE = -1, LINKS_MAX = 8 };

// Which argument is which.
static const struct {
    int number;
    call_kind kind;
    signed char folder, path, source_folder, source, flags, mode;
} shapes[] = {
    {SCMP_SYS(openat), CALL_CREATE, 0, 1, NONE, NONE, 2, 3},
    {SCMP_SYS(open), CALL_CREATE, NONE, 0, NONE, NONE, 1, 2},
    {SCMP_SYS(creat), CALL_CREATE, NONE, 0, NONE, NONE, NONE, 1},
    {SCMP_SYS(openat2), CALL_CREATE, 0, 1, NONE, 2, NONE, NONE},
    {SCMP_SYS(mkdir), CALL_MKDIR, NONE, 0, NONE, NONE, NONE, 1},
    {SCMP_SYS(mkdirat), CALL_MKDIR, 0, 1, NONE, NONE, NONE, 2},
    {SCMP_SYS(unlink), CALL_UNLINK, NONE, 0, NONE, NONE, NONE, NONE},
    {SCMP_SYS(unlinkat), CALL_UNLINK, 0, 1, NONE, NONE, 2, NONE},
    {SCMP_SYS(rmdir), CALL_RMDIR, NONE, 0, NONE, NONE, NONE, NONE},
    {SCMP_SYS(rename), CALL_RENAME, NONE, 1, NONE, 0, NONE, NONE},
    {SCMP_SYS(renameat), CALL_RENAME, 2, 3, 0, 1, NONE, NONE},
    {SCMP_SYS(renameat2), CALL_RENAME, 2, 3, 0, 1, 4, NONE},
    {SCMP_SYS(link), CALL_LINK, NONE, 1, NONE, NONE, NONE, NONE},
    {SCMP_SYS(linkat), CALL_LINK, 2, 3, NONE, NONE, NONE, NONE},
    {SCMP_SYS(symlink), CALL_LINK, NONE, 1, NONE, NONE, NONE, NONE},
    {SCMP_SYS(symlinkat), CALL_LINK, 1, 2, NONE, NONE, NONE, NONE},
    {SCMP_SYS(mknod), CALL_LINK, NONE, 0, NONE, NONE, NONE, NONE},
    {SCMP_SYS(mknodat), CALL_LINK, 0, 1, NONE, NONE, NONE, NONE},
    {SCMP_SYS(connect), CALL_CONNECT, NONE, 1, NONE, NONE, NONE, NONE},
};

// Stops short at the end of the caller's memory.
static size_t read_memory(const stopped_call *self, uint64_t address, void *into, size_t room) {
    struct iovec here = {into, room},
                 there = {(void *)(uintptr_t)address, room}; // NOLINT(performance-no-int-to-ptr)
    ssize_t got = process_vm_readv(self->caller, &here, 1, &there, 1, 0);
    return got > 0 ? (size_t)got : 0;
}

static uint64_t argument(const struct seccomp_notif *raw, int index, uint64_t otherwise) {
    return index == NONE ? otherwise : raw->data.args[index];
}

bool call_receive(int listener, stopped_call *out) {
    struct seccomp_notif raw = {0};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &raw) < 0)
        return false;
    *out = (stopped_call){listener, raw.id, (pid_t)raw.pid, .kind = CALL_OTHER};
    for (size_t i = 0; i < COUNT(shapes) && !out->kind; i++) {
        if (shapes[i].number != raw.data.nr)
            continue;
        out->kind = shapes[i].kind;
        out->target = (call_path){(int)argument(&raw, shapes[i].folder, (uint64_t)AT_FDCWD),
                                  argument(&raw, shapes[i].path, 0)};
        out->source = (call_path){(int)argument(&raw, shapes[i].source_folder, (uint64_t)AT_FDCWD),
                                  argument(&raw, shapes[i].source, 0)};
        out->flags = (unsigned)argument(&raw, shapes[i].flags, 0);
        out->mode = (unsigned)argument(&raw, shapes[i].mode, 0);
    }
    if (out->kind == CALL_UNLINK && out->flags & AT_REMOVEDIR)
        out->kind = CALL_RMDIR;
    if (raw.data.nr == SCMP_SYS(openat2)) {
        struct open_how how = {0};
        read_memory(out, out->source.address, &how, sizeof how);
        out->flags = (unsigned)how.flags, out->mode = (unsigned)how.mode;
        out->kind = how.flags & O_CREAT ? CALL_CREATE : CALL_OTHER;
    }
    return true;
}

static void respond(const stopped_call *self, struct seccomp_notif_resp response) {
    response.id = self->id;
    (void)ioctl(self->listener, SECCOMP_IOCTL_NOTIF_SEND,
                &response); // which fails only if the caller has gone
}

void call_continue(const stopped_call *self) {
    respond(self, (struct seccomp_notif_resp){.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE});
}

void call_finish(const stopped_call *self, int error) {
    respond(self, (struct seccomp_notif_resp){.error = -error});
}

void call_give_file(const stopped_call *self, int file) {
    struct seccomp_notif_addfd gift = {
        .id = self->id, .srcfd = (uint32_t)file, .newfd_flags = self->flags & O_CLOEXEC};
    int number = ioctl(self->listener, SECCOMP_IOCTL_NOTIF_ADDFD, &gift);
    respond(self,
            (struct seccomp_notif_resp){.val = number < 0 ? 0 : number, .error = number < 0 ? -errno : 0});
}

// Most paths are short, and to read less is quicker.
static bool read_path(const stopped_call *self, uint64_t address, file_path *out) {
    return memchr(out->text, '\0', read_memory(self, address, out->text, 256)) ||
           memchr(out->text, '\0', read_memory(self, address, out->text, sizeof out->text));
}

static bool read_link(int folder, const char *name, file_path *out) {
    ssize_t length = readlinkat(folder, name, out->text, sizeof out->text - 1);
    out->text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

// Leaves the folder's path in `path`.
static bool take_name(file_path *path, call_place *out) {
    for (size_t length = strlen(path->text); length > 1 && path->text[length - 1] == '/';)
        path->text[--length] = '\0';
    char *name = (char *)file_path_name(path->text);
    bool fits = text_format(out->name, sizeof out->name, "%s", name);
    *name = '\0';
    return fits && out->name[0] && strcmp(out->name, ".") != 0 && strcmp(out->name, "..") != 0;
}

bool call_find_name(const stopped_call *self, call_path path, call_place *out) {
    file_path written;
    return read_path(self, path.address, &written) && take_name(&written, out);
}

static bool start_from(const file_path *folder, const file_path *written, file_path *out) {
    return !file_path_format(out, "%s/%s", written->text[0] == '/' ? "" : folder->text, written->text);
}

bool call_find_path(const stopped_call *self, call_path path, file_path *out) {
    char own[64];
    file_path written, folder = {""};
    text_format(own, sizeof own, path.folder == AT_FDCWD ? "/proc/%d/cwd" : "/proc/%d/fd/%d", self->caller,
                path.folder);
    return read_path(self, path.address, &written) &&
           (written.text[0] == '/' || read_link(AT_FDCWD, own, &folder)) &&
           start_from(&folder, &written, out);
}

// The path is made absolute and resolved within the caller's root, so that no link leads into this process's
// view.
bool call_find(const stopped_call *self, call_path path, bool follows, call_place *out) {
    char own[64];
    file_path written, folder, whole;
    if (!call_find_path(self, path, &whole))
        return false;
    text_format(own, sizeof own, "/proc/%d/root", self->caller);
    CLEANUP(descriptor_close) int root = open(own, O_PATH | O_CLOEXEC);
    // The number may by now be another process's.
    if (root < 0 || ioctl(self->listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &self->id) < 0)
        return false;
    struct open_how how = {.flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    for (int links = 0; links < LINKS_MAX && take_name(&whole, out); links++) {
        descriptor_close(&out->folder);
        out->folder = (int)syscall(SYS_openat2, root, whole.text, &how, sizeof how);
        if (out->folder < 0 || !follows || !read_link(out->folder, out->name, &written))
            return out->folder >= 0;
        folder = whole;
        if (!start_from(&folder, &written, &whole))
            break;
    }
    return false;
}

bool call_place_get_path(const call_place *self, file_path *out) {
    file_path folder;
    return read_link(AT_FDCWD, descriptor_get_path(self->folder).text, &folder) &&
           !file_path_format(out, "%s/%s", folder.text[1] ? folder.text : "", self->name);
}

bool call_places_share_a_mount(const call_place *one, const call_place *other) {
    struct statx first, second;
    return statx(one->folder, "", AT_EMPTY_PATH, STATX_MNT_ID, &first) == 0 &&
           statx(other->folder, "", AT_EMPTY_PATH, STATX_MNT_ID, &second) == 0 &&
           first.stx_mnt_id == second.stx_mnt_id;
}

void call_place_close(call_place *self) {
    descriptor_close(&self->folder);
}

bool call_find_endpoint(const stopped_call *self, endpoint *out) {
    socket_address address = {0};
    return read_memory(self, self->target.address, &address, sizeof address) &&
           endpoint_from_socket(&address.any, out);
}
