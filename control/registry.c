#include "control/registry.h"

#include "base/os/live_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

DEFINE_OWNED(DIR, closedir)

status registry_join(const home *where, const char *session, registration *out) {
    registry_tidy(where);
    TRY(file_path_format(&out->path, "%s/run/%s.json", where->runtime.text, session));
    TRY(file_make_folders(file_path_parent(out->path.text).text));
    out->file = live_file_make(AT_FDCWD, out->path.text);
    return out->file < 0 ? failure_errno("cannot write %s", out->path.text) : STATUS_OK;
}

status registry_announce(registration *self, const json_t *about) {
    CLEANUP(buffer_free) buffer text = {0};
    TRY(json_write(about, &text));
    if (descriptor_write_all(self->file, buffer_view(&text)))
        return failure(STATUS_SYSTEM, "cannot write %s: %s", self->path.text, status_message());
    return STATUS_OK;
}

void registry_leave(registration *self) {
    if (self->file >= 0)
        unlink(self->path.text);
    descriptor_close(&self->file);
}

// NULL unless `name` is the file of a proxy that has announced itself. What a dead one left is removed.
static json_t *read_if_alive(int folder, const char *name) {
    slice rest = slice_of(name), session = slice_cut(&rest, '.');
    char own[NAME_MAX + 1];
    if (session.length != SESSION_LENGTH || !slice_list_has(SLICE("json,sock,ssh,json.new"), rest) ||
        !text_format(own, sizeof own, "%.*s.json", SLICE_ARGS(session)))
        return NULL;
    if (live_file_remove_if_dead(folder, own)) {
        if (strcmp(name, own) != 0)
            unlinkat(folder, name, 0);
        return NULL;
    }
    CLEANUP(descriptor_close)
    int file =
        strcmp(name, own) == 0 ? openat(folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK) : -1;
    CLEANUP(buffer_free) buffer text = {.ceiling = 1 << 20};
    json_t *about = NULL;
    return file < 0 || descriptor_read_all(file, &text) || json_parse(buffer_view(&text), &about) ? NULL
                                                                                                  : about;
}

static json_int_t started(const json_t *about) {
    return json_integer_value(json_object_get(about, "started"));
}

status registry_list(const home *where, json_t **out) {
    file_path path;
    TRY(file_path_format(&path, "%s/run", where->runtime.text));
    OWNED(json_decref) json_t *running = json_array();
    if (!running)
        return failure_memory();
    OWNED(closedir) DIR *folder = opendir(path.text);
    if (!folder && errno != ENOENT)
        return failure_errno("cannot read %s", path.text);
    for (struct dirent *entry = NULL; folder && (entry = readdir(folder));) {
        json_t *about = read_if_alive(dirfd(folder), entry->d_name);
        if (!about)
            continue;
        size_t at = json_array_size(running);
        while (at > 0 && started(json_array_get(running, at - 1)) > started(about))
            at--;
        if (json_array_insert_new(running, at, about) < 0)
            return failure_memory();
    }
    *out = TAKE(running);
    return STATUS_OK;
}

void registry_tidy(const home *where) {
    json_t *running = NULL;
    if (registry_list(where, &running) == STATUS_OK)
        json_decref(running);
}

// Approvers share a lock on the folder, which can be looked at without being taken.
static int lock_folder(const home *where, int command, struct flock *lock) {
    file_path path;
    if (file_path_format(&path, "%s/run", where->runtime.text) || file_make_folders(path.text))
        return -1;
    CLEANUP(descriptor_close) int folder = open(path.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return folder < 0 || fcntl(folder, command, lock) < 0 ? -1 : descriptor_take(&folder);
}

status registry_attend(const home *where, int *descriptor) {
    *descriptor = lock_folder(where, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK});
    return *descriptor < 0 ? failure_errno("cannot lock %s/run", where->runtime.text) : STATUS_OK;
}

bool registry_is_attended(const home *where) {
    struct flock found = {.l_type = F_WRLCK};
    CLEANUP(descriptor_close) int folder = lock_folder(where, F_OFD_GETLK, &found);
    return folder >= 0 && found.l_type != F_UNLCK;
}
