#include "base/os/path_walk.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LINKS_MAX = 40 };

bool path_is_within(const char *path, const char *folder) {
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && (!path[length] || path[length] == '/' || !folder[1]);
}

static bool is_ours(const char *path) {
    struct stat about;
    return stat(path, &about) == 0 && about.st_uid == geteuid();
}

bool path_is_replaceable(const char *path) {
    file_path folder = file_path_parent(path);
    return is_ours(folder.text) || access(folder.text, W_OK) == 0;
}

// Root's capabilities do not reach other users' files from inside a user namespace.
static bool bars_root(const struct stat *folder) {
    return folder->st_uid != 0 && geteuid() == 0 &&
           !(folder->st_mode &
             (folder->st_gid == getegid() || group_member(folder->st_gid) ? S_IXGRP : S_IXOTH));
}

static status add_link(path_walk *self, const char *path, const char *text) {
    slice own_path, own_text;
    TRY(arena_copy(&self->memory, slice_of(path), &own_path));
    TRY(arena_copy(&self->memory, slice_of(text), &own_text));
    path_link *links = arena_grow(&self->memory, self->links, self->link_count, sizeof *links);
    if (!links)
        return failure_memory();
    links[self->link_count++] = (path_link){own_path.data, own_text.data};
    self->links = links;
    return STATUS_OK;
}

static void leave_folder(path_walk *self) {
    if (self->kind == PATH_FOLDER)
        text_list_add(&self->folders, slice_of(self->real.text));
    self->real = file_path_parent(self->real.text);
}

// Steps into `name`. If that is a link, stays where it was and fills `target`.
static status step(path_walk *self, slice name, bool is_last, file_path *target) {
    file_path next;
    TRY(file_path_format(&next, "%s/%.*s", self->real.text[1] ? self->real.text : "", SLICE_ARGS(name)));
    struct stat about;
    if (self->kind == PATH_BARRED) {
        // Nothing further can be seen.
    } else if (lstat(next.text, &about) < 0) {
        // A folder of this user's does not count as barred, since an agent that locked it can
        // unlock it again.
        if (errno != ENOENT && errno != ENOTDIR && is_ours(self->real.text))
            return failure_errno("cannot examine %s", next.text);
        self->kind = errno == ENOENT || errno == ENOTDIR ? PATH_ABSENT : PATH_BARRED;
    } else if (S_ISLNK(about.st_mode)) {
        ssize_t length = readlink(next.text, target->text, sizeof target->text - 1);
        if (length <= 0)
            return failure_errno("cannot read the link %s", next.text);
        target->text[length] = '\0';
        TRY(add_link(self, next.text, target->text));
        text_list_add(&self->folders, slice_of(self->real.text));
        self->kind = PATH_FOLDER;
        return STATUS_OK;
    } else if (S_ISDIR(about.st_mode)) {
        self->kind = !is_last && bars_root(&about) ? PATH_BARRED : PATH_FOLDER;
    } else {
        self->kind = S_ISSOCK(about.st_mode) ? PATH_SOCKET : PATH_FILE;
    }
    self->real = next;
    return STATUS_OK;
}

// How much of `path` is a folder that `passed` is, or lies in.
static size_t measure_shared(const char *passed, const char *path) {
    size_t shared = 0;
    for (size_t i = 0; path[i] && (passed[i] == path[i] || !passed[i]); i++) {
        shared = path[i] == '/' ? i : shared;
        if (!passed[i])
            break;
    }
    return shared;
}

status path_walk_follow(const char *path, path_walk *out) {
    return path_walk_follow_near(&(file_path){""}, path, out);
}

status path_walk_follow_near(file_path *passed, const char *path, path_walk *out) {
    *out = (path_walk){.real = {"/"}, .kind = PATH_FOLDER};
    size_t shared = measure_shared(passed->text, path);
    TRY(shared ? file_path_format(&out->real, "%.*s", (int)shared, path) : STATUS_OK);
    file_path pending, target, joined;
    unsigned links = 0;
    for (slice rest = slice_of(path + shared); rest.length;) {
        slice name = slice_cut(&rest, '/');
        target.text[0] = '\0';
        if (slice_is(name, ".."))
            leave_folder(out);
        else if (name.length && !slice_is(name, "."))
            TRY(step(out, name, !rest.length, &target));
        if (out->kind == PATH_FOLDER && rest.length && !out->link_count && !out->folders.count &&
            name.length && !slice_is(name, ".."))
            *passed = out->real;
        if (!target.text[0])
            continue;
        if (++links > LINKS_MAX)
            return failure(STATUS_INVALID, "the symbolic links at %s form a loop; remove one", path);
        if (target.text[0] == '/')
            out->real = (file_path){"/"};
        TRY(file_path_format(&joined, "%s/%.*s", target.text, SLICE_ARGS(rest)));
        pending = joined;
        rest = slice_of(pending.text);
    }
    return text_list_status(&out->folders);
}

status path_walk_refuse_link(const path_walk *self, const char *link) {
    return failure(STATUS_INVALID,
                   "%s is a symbolic link, which an agent may have made; if you mean %s, write that", link,
                   self->real.text);
}

void path_walk_free(path_walk *self) {
    arena_free(&self->memory);
    text_list_free(&self->folders);
}

static int rank(char c) {
    return c == '/' ? 1 : c ? 1 + (unsigned char)c : 0;
}

int path_compare(const char *one, const char *other) {
    while (*one && *one == *other)
        one++, other++;
    return rank(*one) - rank(*other);
}
