#include "run/monitor/namespaces.h"

#include "base/os/unix_socket.h"
#include "base/os/user_namespace.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <unistd.h>

enum { ATTEMPTS_MAX = 3000, PAUSE_MICROSECONDS = 10000 };

status namespaces_make(void) {
    TRY(user_namespace_enter(CLONE_NEWNS));
    // The kernel has made these mounts slaves of the host's, so nothing spreads back there.
    return mount(NULL, "/", NULL, MS_REC | MS_SHARED, NULL) < 0 ? failure_errno("cannot use a user namespace")
                                                                : STATUS_OK;
}

static status locate_door(const project_store *store, const char *name, file_path *out) {
    return file_path_format(out, "%s/runs/%s", store->path.text, name);
}

// Ends the walk with STATUS_NOT_FOUND once it has joined.
static status knock(void *context, const tree_entry *entry) {
    const namespaces *self = context;
    file_path path;
    CLEANUP(descriptor_close) int line = -1;
    CLEANUP(descriptor_list_close) descriptor_list given = {0};
    uint64_t origin = 0;
    if (entry->type != DT_SOCK || locate_door(self->store, entry->name, &path) ||
        unix_socket_connect(path.text, &line) ||
        unix_socket_receive_list(line, &origin, sizeof origin, &given, 0) != sizeof origin ||
        given.count != 2)
        return STATUS_OK;
    if (origin != self->origin)
        return failure(
            STATUS_INVALID,
            "a run of this project is open in another container or mount namespace; end that one first");
    if (setns(given.items[0], CLONE_NEWUSER) < 0 || setns(given.items[1], CLONE_NEWNS) < 0)
        return failure(
            STATUS_SYSTEM,
            "a run of this project is open in namespaces that this one cannot join (%s); end that one first",
            status_error_text(errno));
    return STATUS_NOT_FOUND;
}

// STATUS_WAITING if the open runs are all ending.
static status try_to_enter(namespaces *self) {
    TRY(project_store_lock(self->store, LOCK_TO_START, &self->starting));
    if (!project_store_is_in_use(self->store)) {
        TRY(tree_remove(self->store->folder, "runs"));
        return namespaces_make();
    }
    status result = tree_walk(self->store->folder, "runs", knock, self);
    return result == STATUS_NOT_FOUND ? STATUS_OK : result ? result : STATUS_WAITING;
}

static status note_origin(const project_store *store, namespaces *out) {
    struct stat about;
    if (stat("/proc/self/ns/mnt", &about) < 0)
        return failure_errno("cannot examine this process's namespaces");
    out->store = store;
    out->origin = about.st_ino;
    return STATUS_OK;
}

status namespaces_try_joining(const project_store *store) {
    CLEANUP(namespaces_close) namespaces trial = NAMESPACES_NONE;
    TRY(note_origin(store, &trial));
    TRY(project_store_lock(store, LOCK_TO_START, &trial.starting));
    status result = tree_walk(store->folder, "runs", knock, &trial);
    return result == STATUS_NOT_FOUND ? STATUS_OK : result;
}

status namespaces_enter(const project_store *store, namespaces *out) {
    TRY(note_origin(store, out));
    for (int attempt = 0; attempt < ATTEMPTS_MAX; attempt++) {
        status result = try_to_enter(out);
        if (result != STATUS_WAITING)
            return result ? result : project_store_lock(store, LOCK_WHILE_RUN, &out->running);
        descriptor_close(&out->starting);
        usleep(PAUSE_MICROSECONDS);
    }
    return failure(
        STATUS_SYSTEM,
        "another run of this project does not answer, perhaps on another machine; end that one first");
}

static status locate_own_door(const namespaces *self, file_path *out) {
    char name[16];
    text_format(name, sizeof name, "%d", getpid());
    return locate_door(self->store, name, out);
}

status namespaces_admit_others(namespaces *self) {
    file_path path;
    TRY(locate_own_door(self, &path));
    TRY(file_make_folders_exact(file_path_parent(path.text).text));
    unlink(path.text);
    TRY(unix_socket_listen(path.text, &self->door));
    descriptor_close(&self->starting);
    return STATUS_OK;
}

void namespaces_answer(const namespaces *self) {
    CLEANUP(descriptor_close) int line = accept4(self->door, NULL, NULL, SOCK_CLOEXEC);
    CLEANUP(descriptor_list_close)
    descriptor_list own = {
        {open("/proc/self/ns/user", O_RDONLY | O_CLOEXEC), open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC)},
        2};
    if (line >= 0 && unix_socket_is_from_here(line, self->door))
        unix_socket_send_list(line, slice_bytes(&self->origin, sizeof self->origin), &own, MSG_DONTWAIT);
}

// The door closes first: whoever waits at it holds the lock.
bool namespaces_leave(namespaces *self) {
    file_path path;
    if (self->door >= 0 && locate_own_door(self, &path) == STATUS_OK)
        unlink(path.text);
    descriptor_close(&self->door);
    if (self->running < 0 ||
        (self->starting < 0 && project_store_lock(self->store, LOCK_TO_START, &self->starting)))
        return false;
    descriptor_close(&self->running);
    return !project_store_is_in_use(self->store);
}

void namespaces_close(namespaces *self) {
    descriptor_close(&self->door);
    descriptor_close(&self->running);
    descriptor_close(&self->starting);
}
