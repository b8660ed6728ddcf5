#include "proxy/keeper/registry.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

DEFINE_OWNED(DIR, closedir)

status registry_join(const home *where, const char *session, const json_t *about, registration *out) {
    file_path draft;
    TRY(file_path_format(&out->path, "%s/run/%s.json", where->runtime.text, session));
    TRY(file_path_format(&draft, "%s.new", out->path.text));
    TRY(file_make_folders(file_path_parent(draft.text).text));
    CLEANUP(buffer_free) buffer text = {0};
    TRY(json_write(about, &text));
    // It is locked and filled before it gets the name that readers look for.
    CLEANUP(descriptor_close) int file = open(draft.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0 || flock(file, LOCK_EX) < 0 || descriptor_write_all(file, buffer_view(&text)) ||
        rename(draft.text, out->path.text) < 0) {
        status result = failure_errno("cannot write %s", draft.text);
        unlink(draft.text);
        return result;
    }
    out->lock = descriptor_take(&file);
    return STATUS_OK;
}

void registry_leave(registration *self) {
    if (self->lock >= 0)
        unlink(self->path.text);
    descriptor_close(&self->lock);
}

// NULL unless the file belongs to a running proxy. What a dead one left is removed.
static json_t *read_if_alive(int folder, const char *name) {
    CLEANUP(descriptor_close) int file = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (file < 0)
        return NULL;
    if (flock(file, LOCK_SH | LOCK_NB) == 0) {
        unlinkat(folder, name, 0);
        char socket[NAME_MAX + 1];
        if (text_format(socket, sizeof socket, "%.*s.sock", (int)(strlen(name) - strlen(".json")), name))
            unlinkat(folder, socket, 0);
        return NULL;
    }
    CLEANUP(buffer_free) buffer text = {.ceiling = 1 << 20};
    json_t *about = NULL;
    return descriptor_read_all(file, &text) || json_parse(buffer_view(&text), &about) ? NULL : about;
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
    if (!folder && failure_errno("cannot read %s", path.text) != STATUS_NOT_FOUND)
        return STATUS_SYSTEM;
    for (struct dirent *entry = NULL; folder && (entry = readdir(folder));) {
        bool listed = slice_ends_with(slice_of(entry->d_name), SLICE(".json"));
        json_t *about = listed ? read_if_alive(dirfd(folder), entry->d_name) : NULL;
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
