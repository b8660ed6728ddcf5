#include "base/os/tree_path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

tree_path tree_path_format(int root, const char *format, ...) {
    tree_path found;
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(found.path.text, sizeof found.path.text, format, arguments);
    va_end(arguments);
    found.root = length > 0 && (size_t)length < sizeof found.path.text ? root : -1;
    return found;
}

int tree_path_open(const tree_path *self, int flags) {
    return file_open_exact_at(self->root, self->path.text,
                              flags & O_PATH ? flags : flags | O_NONBLOCK | O_NOCTTY);
}

int tree_path_open_parent(const tree_path *self, int flags) {
    return file_open_exact_at(self->root, file_path_parent(self->path.text).text, flags | O_DIRECTORY);
}

static const char *name_of(const tree_path *self) {
    return file_path_name(self->path.text);
}

bool tree_path_examine(const tree_path *self, struct stat *out) {
    CLEANUP(descriptor_close) int file = tree_path_open(self, O_PATH);
    *out = (struct stat){0};
    return file >= 0 && fstat(file, out) == 0;
}

bool tree_path_is_leaf(const tree_path *self) {
    struct stat about;
    return tree_path_examine(self, &about) && (S_ISREG(about.st_mode) || S_ISLNK(about.st_mode));
}

bool tree_path_is_mounted(const tree_path *self) {
    CLEANUP(descriptor_close) int file = tree_path_open(self, O_PATH);
    struct statx about;
    return file >= 0 && statx(file, "", AT_EMPTY_PATH, 0, &about) == 0 &&
           about.stx_attributes & STATX_ATTR_MOUNT_ROOT;
}

static int open_regular(const tree_path *self, int flags) {
    CLEANUP(descriptor_close) int file = tree_path_open(self, flags);
    struct stat about;
    if (file < 0 || fstat(file, &about) < 0)
        return -1;
    errno = EINVAL;
    return S_ISREG(about.st_mode) ? descriptor_take(&file) : -1;
}

static bool read_link(const tree_path *self, file_path *out) {
    CLEANUP(descriptor_close) int link = tree_path_open(self, O_PATH);
    ssize_t length = link < 0 ? -1 : readlinkat(link, "", out->text, sizeof out->text - 1);
    out->text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

status tree_path_read(const tree_path *self, buffer *out) {
    file_path text;
    if (read_link(self, &text)) {
        buffer_put_text(out, text.text);
        return buffer_status(out);
    }
    CLEANUP(descriptor_close) int file = open_regular(self, O_RDONLY);
    if (file < 0)
        return failure_errno("cannot read %s", self->path.text);
    status result = descriptor_read_all(file, out);
    return result ? failure(result, "cannot read %s: %s", self->path.text, status_message()) : STATUS_OK;
}

// The file is cut to its new length last, so that a full disk cannot take the room that it had.
static status finish_in_place(const tree_path *self, int file, status written) {
    if (written)
        return failure(written, "cannot write %s: %s", self->path.text, status_message());
    return ftruncate(file, lseek(file, 0, SEEK_CUR)) < 0 ? failure_errno("cannot write %s", self->path.text)
                                                         : STATUS_OK;
}

status tree_path_write(const tree_path *self, slice contents) {
    CLEANUP(descriptor_close) int file = open_regular(self, O_WRONLY | O_CREAT);
    if (file < 0)
        return failure_errno("cannot write %s", self->path.text);
    return finish_in_place(self, file, descriptor_write_all(file, contents));
}

static bool have_same_bytes(const tree_path *one, const tree_path *other) {
    CLEANUP(descriptor_close) int first = open_regular(one, O_RDONLY), second = open_regular(other, O_RDONLY);
    for (char left[16 << 10], right[sizeof left]; first >= 0 && second >= 0;) {
        ssize_t length = read(first, left, sizeof left);
        if (length < 0 || read(second, right, sizeof right) != length ||
            memcmp(left, right, (size_t)length) != 0)
            break;
        if (!length)
            return true;
    }
    return false;
}

bool tree_path_is_same(const tree_path *one, const tree_path *other) {
    struct stat first, second;
    tree_path_examine(one, &first);
    tree_path_examine(other, &second);
    if ((first.st_mode ^ second.st_mode) & S_IFMT)
        return false;
    if (S_ISREG(first.st_mode))
        return first.st_size == second.st_size && !((first.st_mode ^ second.st_mode) & S_IXUSR) &&
               have_same_bytes(one, other);
    file_path left, right;
    return !S_ISLNK(first.st_mode) ||
           (read_link(one, &left) && read_link(other, &right) && strcmp(left.text, right.text) == 0);
}

status tree_path_make_parents(const tree_path *self, const tree_path *model) {
    CLEANUP(descriptor_close) int there = tree_path_open_parent(self, O_PATH);
    tree_path partial = *self;
    for (char *slash = partial.path.text; there < 0 && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        struct stat about = {0};
        if (model) {
            tree_path alike = *model;
            alike.path.text[strlen(alike.path.text) - strlen(self->path.text + (slash - partial.path.text))] =
                '\0';
            tree_path_examine(&alike, &about);
        }
        CLEANUP(descriptor_close) int folder = tree_path_open_parent(&partial, O_PATH);
        mode_t mode = S_ISDIR(about.st_mode) ? (about.st_mode & ACCESSPERMS) | S_IRWXU : ACCESSPERMS;
        if (folder < 0 || (mkdirat(folder, name_of(&partial), mode) < 0 && errno != EEXIST))
            return failure_errno("cannot make the folder %s", partial.path.text);
    }
    return STATUS_OK;
}

// A file that is replaced keeps its mode, but for whether it can be run, unless it is a placeholder.
// Set-user-ID bits are never copied.
static mode_t choose_mode(const struct stat *from, const struct stat *before) {
    mode_t mode = S_ISREG(before->st_mode) && !(before->st_mode & S_ISVTX)
                      ? before->st_mode & DEFFILEMODE
                      : (from->st_mode & 0644) | S_IRUSR | S_IWUSR;
    return from->st_mode & S_IXUSR ? mode | (mode & 0444) >> 2 : mode;
}

static status copy_file(const tree_path *from, const tree_path *to, int folder, mode_t mode,
                        copy_manner manner) {
    CLEANUP(descriptor_close) int source = open_regular(from, O_RDONLY);
    if (source < 0)
        return failure_errno("cannot read %s", from->path.text);
    if (manner == COPY_ATOMICALLY)
        return file_replace_with_copy(folder, to->path.text, source, mode);
    CLEANUP(descriptor_close) int named = tree_path_open(to, O_PATH);
    if (named >= 0) // it may be read-only
        (void)chmod(descriptor_get_path(named).text, mode | S_IWUSR);
    CLEANUP(descriptor_close) int file = open_regular(to, O_WRONLY | O_CREAT);
    if (file < 0 || fchmod(file, mode) < 0)
        return failure_errno("cannot write %s", to->path.text);
    return finish_in_place(to, file, descriptor_copy_all(source, file));
}

static bool replace_with_link(const tree_path *from, int folder, const char *name) {
    static const char draft[] = ".stile-draft-link";
    file_path text;
    unlinkat(folder, draft, 0);
    return read_link(from, &text) && symlinkat(text.text, folder, draft) == 0 &&
           renameat(folder, draft, folder, name) == 0;
}

status tree_path_copy(const tree_path *from, const tree_path *to, copy_manner manner) {
    struct stat wanted, before;
    bool exists = tree_path_examine(from, &wanted);
    if (!tree_path_examine(to, &before) && !exists)
        return STATUS_OK;
    TRY(tree_path_make_parents(to, NULL));
    CLEANUP(descriptor_close) int folder = tree_path_open_parent(to, O_RDONLY);
    bool is_renamed_over =
        (S_ISLNK(wanted.st_mode) || (S_ISREG(wanted.st_mode) && manner == COPY_ATOMICALLY)) &&
        !S_ISDIR(before.st_mode);
    if (before.st_mode && (before.st_mode ^ wanted.st_mode) & S_IFMT && !is_renamed_over &&
        unlinkat(folder, name_of(to), S_ISDIR(before.st_mode) ? AT_REMOVEDIR : 0) < 0)
        return !exists && errno == ENOTEMPTY ? STATUS_OK : failure_errno("cannot remove %s", to->path.text);
    if (S_ISREG(wanted.st_mode))
        return copy_file(from, to, folder, choose_mode(&wanted, &before), manner);
    if (S_ISLNK(wanted.st_mode) && !replace_with_link(from, folder, name_of(to)))
        return failure_errno("cannot make the link %s", to->path.text);
    if (S_ISDIR(wanted.st_mode) &&
        mkdirat(folder, name_of(to), (wanted.st_mode & ACCESSPERMS) | S_IRWXU) < 0 && errno != EEXIST)
        return failure_errno("cannot make the folder %s", to->path.text);
    return STATUS_OK;
}

static status copy_entry(void *ends, const tree_entry *entry) {
    const tree_path *const *both = ends;
    tree_path from = tree_path_format(both[0]->root, "%s%s", both[0]->path.text, entry->path),
              to = tree_path_format(both[1]->root, "%s%s", both[1]->path.text, entry->path);
    return tree_path_copy(&from, &to, COPY_ATOMICALLY);
}

status tree_path_copy_all(const tree_path *from, const tree_path *to) {
    return tree_path_walk(from, copy_entry, (const tree_path *[]){from, to});
}

status tree_path_move(const tree_path *from, const tree_path *to) {
    TRY(tree_path_make_parents(to, NULL));
    CLEANUP(descriptor_close)
    int source = tree_path_open_parent(from, O_PATH), destination = tree_path_open_parent(to, O_PATH);
    if (renameat(source, name_of(from), destination, name_of(to)) == 0)
        return STATUS_OK;
    TRY(tree_path_copy(from, to, COPY_ATOMICALLY));
    return tree_path_remove(from);
}

status tree_path_remove(const tree_path *self) {
    CLEANUP(descriptor_close) int folder = tree_path_open_parent(self, O_PATH);
    return folder < 0 ? STATUS_OK : tree_remove(folder, name_of(self));
}

status tree_path_walk(const tree_path *self, tree_visitor *visit, void *context) {
    CLEANUP(descriptor_close) int folder = tree_path_open_parent(self, O_PATH);
    return folder < 0 ? STATUS_OK : tree_walk(folder, name_of(self), visit, context);
}

static status refuse_contents(void *context, const tree_entry *entry) {
    (void)context;
    return *entry->path ? STATUS_REFUSED : STATUS_OK;
}

bool tree_path_is_empty(const tree_path *self) {
    return tree_path_walk(self, refuse_contents, NULL) == STATUS_OK;
}
