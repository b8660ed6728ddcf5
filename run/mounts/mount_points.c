#include "run/mounts/mount_points.h"

#include "base/os/terminal.h"
#include "base/random.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static status make_step(const tree_path *where, bool is_folder, const char *top, int notices) {
    const char *path = where->path.text, *name = file_path_name(path);
    CLEANUP(descriptor_close)
    int folder = file_open_exact_at(where->root, file_path_parent(path).text, O_PATH | O_DIRECTORY);
    struct stat about;
    bool exists = tree_entry_unlock(&(tree_entry){folder, .name = name}, &about);
    if (exists && !S_ISLNK(about.st_mode) && S_ISDIR(about.st_mode) == is_folder)
        return STATUS_OK;
    char letters[7] = "", aside[NAME_MAX + 1];
    random_text(letters, sizeof letters - 1, SLICE("abcdefghijklmnopqrstuvwxyz"));
    text_format(aside, sizeof aside, "%.200s.aside-%s", name, letters);
    if ((exists && renameat(folder, name, folder, aside) < 0) ||
        ((is_folder ? mkdirat(folder, name, 0700) : mknodat(folder, name, S_IFREG | 0600, 0)) < 0 &&
         errno != EEXIST))
        return failure(
            STATUS_SYSTEM,
            "cannot make room at %s%s: %s; `stile home reset` and `stile changes discard` remove what "
            "earlier runs left",
            top, path, status_error_text(errno));
    if (exists && !S_ISCHR(about.st_mode))
        terminal_notice_to(notices,
                           "what an earlier run left at %s%s was in the way of a mount, and is now named %s",
                           top, path, aside);
    return STATUS_OK;
}

status mount_point_make(const tree_path *where, bool is_folder, const char *top, int notices) {
    tree_path partial = *where;
    for (char *slash = partial.path.text; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        TRY(make_step(&partial, true, top, notices));
    }
    return make_step(where, is_folder, top, notices);
}
