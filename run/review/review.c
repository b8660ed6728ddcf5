#include "run/review/review.h"

#include "base/os/path_walk.h"
#include "base/pack.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <time.h>

tree_path review_note(const review *self, const char *name) {
    return tree_path_format(self->store->folder, "/reviews/%s/%s", self->key.text, name);
}

tree_path review_commands(const review *self, const char *path) {
    return tree_path_format(self->files, "%s", path);
}

tree_path review_owners(const review *self, const char *path) {
    return tree_path_format(self->store->host, "%s", path);
}

const char *review_find_top(const review *self, const char *path) {
    for (size_t i = 0; i < self->tops.count; i++)
        if (path_is_within(path, self->tops.items[i]))
            return self->tops.items[i];
    return NULL;
}

static status load(review *self) {
    tree_path about = review_note(self, "about"), files = review_note(self, "files");
    CLEANUP(buffer_free) buffer text = {0};
    TRY(tree_path_read(&about, &text));
    unpacker fields = {.rest = buffer_view(&text)};
    while (fields.rest.length && !fields.failed) {
        text_list *into = unpack_number(&fields, 1) ? &self->obeyed : &self->tops;
        text_list_add(into, unpack_slice(&fields));
    }
    self->files = tree_path_open(&files, O_RDONLY | O_DIRECTORY);
    if (fields.failed || !self->tops.count || self->files < 0)
        return failure(STATUS_INVALID, "%s%s is damaged; move its folder away", self->store->path.text,
                       about.path.text);
    return text_list_status(&self->obeyed);
}

status review_open(const project_store *store, const char *project, review *out) {
    *out = (review){store, store_key_of(project), .files = -1};
    return load(out);
}

static void pack_all(const text_list *known, const text_list *more, bool are_obeyed, buffer *out) {
    for (size_t i = 0; i < known->count + more->count; i++) {
        const char *path = i < known->count ? known->items[i] : more->items[i - known->count];
        if (i >= known->count && text_list_has(known, path))
            continue;
        pack_number(out, 1, are_obeyed);
        pack_slice(out, slice_of(path));
    }
}

status review_make(const project_store *store, const text_list *tops, const text_list *obeyed, review *out) {
    status found = review_open(store, tops->items[0], out);
    TRY(found == STATUS_NOT_FOUND ? STATUS_OK : found);
    file_path path;
    TRY(file_path_format(&path, "%s%s", store->path.text, review_note(out, "files").path.text));
    TRY(file_make_folders_exact(path.text));
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    TRY(found ? review_set_mark(out, now) : STATUS_OK);
    CLEANUP(buffer_free) buffer text = {0};
    pack_all(&out->tops, tops, false, &text);
    pack_all(&out->obeyed, obeyed, true, &text);
    TRY(buffer_status(&text));
    TRY(file_path_format(&path, "%s%s", store->path.text, review_note(out, "about").path.text));
    TRY(file_replace_exact(path.text, buffer_view(&text), 0600));
    review_close(out);
    return review_open(store, tops->items[0], out);
}

status review_list_projects(const project_store *store, text_list *out) {
    CLEANUP(text_list_free) text_list keys = {0};
    TRY(project_store_list(store, "/reviews", &keys));
    for (size_t i = 0; i < keys.count; i++) {
        CLEANUP(review_close) review each = {store, .files = -1};
        text_format(each.key.text, sizeof each.key.text, "%s", keys.items[i]);
        if (load(&each) == STATUS_OK)
            text_list_add(out, slice_of(each.tops.items[0]));
    }
    return text_list_status(out);
}

status review_remove(review *self) {
    int store = self->store->folder;
    tree_path all = review_note(self, "");
    TRY(tree_remove(store, "reviewed"));
    if (renameat(store, all.path.text + 1, store, "reviewed") < 0)
        return failure_errno("cannot tidy %s", self->store->path.text);
    descriptor_close(&self->files);
    return tree_remove(store, "reviewed");
}

void review_close(review *self) {
    descriptor_close(&self->files);
    text_list_free(&self->tops);
    text_list_free(&self->obeyed);
}

status review_join(const review *self, int *descriptor) {
    tree_path files = review_note(self, "files");
    *descriptor = tree_path_open(&files, O_RDONLY | O_DIRECTORY);
    return *descriptor < 0 || flock(*descriptor, LOCK_SH) < 0
               ? failure_errno("cannot lock %s", self->store->path.text)
               : STATUS_OK;
}

bool review_is_in_use(const review *self) {
    tree_path files = review_note(self, "files");
    CLEANUP(descriptor_close) int folder = tree_path_open(&files, O_RDONLY | O_DIRECTORY);
    return folder < 0 || flock(folder, LOCK_EX | LOCK_NB) < 0;
}

// Without it, all of the owner's files count as changed since.
struct timespec review_get_mark(const review *self) {
    tree_path mark = review_note(self, "mark");
    struct stat about;
    tree_path_examine(&mark, &about);
    return about.st_mtim;
}

status review_set_mark(const review *self, struct timespec moment) {
    return project_store_set_mark(self->store, review_note(self, "mark").path.text + 1, moment);
}
