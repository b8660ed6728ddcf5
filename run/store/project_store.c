#include "run/store/project_store.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#define VERSION "1\n"

static status check_version(const project_store *self, bool makes) {
    file_path path;
    CLEANUP(buffer_free) buffer text = {.ceiling = 1 << 20};
    TRY(file_path_format(&path, "%s/version", self->path.text));
    status result = file_read_exact(path.text, &text);
    if (result == STATUS_NOT_FOUND && makes)
        return file_replace_exact(path.text, SLICE(VERSION), 0600);
    TRY(result);
    return slice_is(buffer_view(&text), VERSION) ? STATUS_OK
                                                 : failure(STATUS_INVALID,
                                                           "%s is of a version that this stile does not "
                                                           "know; upgrade stile, or move that folder away",
                                                           self->path.text);
}

status project_store_open(const home *where, bool makes, project_store *out) {
    slice name = slice_of(file_path_name(where->project_rules.text));
    return project_store_open_named(where, slice_cut(&name, '.'), makes, out);
}

status project_store_open_named(const home *where, slice name, bool makes, project_store *out) {
    *out = PROJECT_STORE_NONE;
    TRY(file_path_format(&out->path, "%s/homes/%.*s", where->state.text, SLICE_ARGS(name)));
    TRY(makes ? file_make_folders(out->path.text) : STATUS_OK);
    file_path real;
    if (!realpath(out->path.text, real.text))
        return failure_errno("cannot find %s", out->path.text);
    out->path = real;
    out->folder = file_open_exact(real.text, O_RDONLY | O_DIRECTORY);
    out->host = file_open_exact("/", O_PATH | O_DIRECTORY);
    return out->folder < 0 || out->host < 0 ? failure_errno("cannot open %s", real.text)
                                            : check_version(out, makes);
}

void project_store_close(project_store *self) {
    descriptor_close(&self->folder);
    descriptor_close(&self->host);
}

static int open_lock(const project_store *self, store_lock which) {
    static const char *const names[] = {[LOCK_TO_START] = "start.lock",
                                        [LOCK_TO_REVIEW] = "review.lock",
                                        [LOCK_TO_HOLD] = "held.lock",
                                        [LOCK_WHILE_RUN] = "runs.lock"};
    return openat(self->folder, names[which], O_RDWR | O_CREAT | O_CLOEXEC, 0600);
}

status project_store_lock(const project_store *self, store_lock which, int *descriptor) {
    CLEANUP(descriptor_close) int file = open_lock(self, which);
    if (file < 0 || TEMP_FAILURE_RETRY(flock(file, which == LOCK_WHILE_RUN ? LOCK_SH : LOCK_EX)) < 0)
        return failure_errno("cannot lock %s", self->path.text);
    *descriptor = descriptor_take(&file);
    return STATUS_OK;
}

bool project_store_is_in_use(const project_store *self) {
    CLEANUP(descriptor_close) int file = open_lock(self, LOCK_WHILE_RUN);
    return file < 0 || flock(file, LOCK_EX | LOCK_NB) < 0;
}

store_key store_key_of(const char *path) {
    store_key key;
    uint8_t digest[SHA256_DIGEST_LENGTH];
    if (!SHA256((const uint8_t *)path, strlen(path), digest))
        abort(); // finding the project's rules has computed one already
    for (size_t i = 0; i < sizeof key.text / 2; i++)
        text_format(key.text + 2 * i, 3, "%02x", digest[i]);
    return key;
}

static status add_name(void *names, const tree_entry *entry) {
    if (*entry->path && entry->type == DT_DIR)
        text_list_add(names, slice_of(entry->name));
    return *entry->path ? STATUS_WAITING : STATUS_OK;
}

status project_store_list(const project_store *self, const char *section, text_list *out) {
    TRY(tree_walk(self->folder, section + 1, add_name, out));
    return text_list_status(out);
}

status project_store_set_mark(const project_store *self, const char *name, struct timespec moment) {
    CLEANUP(descriptor_close) int file = openat(self->folder, name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0 || futimens(file, (struct timespec[]){moment, moment}) < 0)
        return failure_errno("cannot write %s/%s", self->path.text, name);
    return STATUS_OK;
}

struct timespec project_store_get_mark(const project_store *self, const char *name) {
    struct stat about;
    return fstatat(self->folder, name, &about, 0) == 0 ? about.st_mtim : store_time_now();
}

// Files are stamped by the coarse clock, which runs up to a tick behind the other.
struct timespec store_time_now(void) {
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    return now;
}

bool store_time_is_from(struct timespec time, struct timespec moment) {
    return time.tv_sec != moment.tv_sec ? time.tv_sec > moment.tv_sec : time.tv_nsec >= moment.tv_nsec;
}
