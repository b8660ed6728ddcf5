#include "cli/run/head_check.h"

#include "base/os/tree_walk.h"
#include "base/words.h"
#include "run/git/git_sandbox.h"

#include <fcntl.h>

enum { PATIENCE_SECONDS = 20 };

static status add_stamp(void *sum, const tree_entry *entry) {
    struct stat about;
    slice name = slice_of(entry->name);
    if (slice_list_has(SLICE("HEAD,index"), name) &&
        fstatat(entry->folder, entry->name, &about, AT_SYMLINK_NOFOLLOW) == 0)
        *(uint64_t *)sum += file_stamp_of(&about);
    return slice_list_has(SLICE("objects,modules,lfs,hooks,refs"), name) ? STATUS_WAITING : STATUS_OK;
}

uint64_t head_check_stamp(const char *project, file_layout layout) {
    file_path own;
    uint64_t sum = 0;
    if (file_path_format(&own, "%s/.git", project))
        return 0;
    return tree_walk(AT_FDCWD, layout.git_folders->count ? layout.git_folders->items[0] : own.text, add_stamp,
                     &sum)
               ? 0
               : sum;
}

static void add_if_in_checkout(const char *project, const char *path, text_list *out) {
    if (path_is_within(path, project) && path[strlen(project)] && !strstr(path + strlen(project), "/.git/") &&
        strcmp(file_path_name(path), ".git") != 0)
        text_list_add(out, slice_of(path + strlen(project) + 1));
}

static void list_candidates(const char *project, file_layout layout, text_list *out) {
    for (size_t i = 0; i < layout.holds->count; i++)
        add_if_in_checkout(project, layout.holds->items[i].path, out);
    for (const mount_entry *each = layout.mounts->items; each < layout.mounts->items + layout.mounts->count;
         each++)
        if (each->role == MOUNT_GUARDED || each->role == MOUNT_READ_ONLY || each->role == MOUNT_RULES)
            add_if_in_checkout(project, each->path, out);
}

static status ask_git(const char *project, file_layout layout, const text_list *candidates, buffer *out) {
    CLEANUP(buffer_free) buffer options = {0}, words = {0};
    git_sandbox_show(project, project, &options);
    for (size_t i = 0; i < layout.git_folders->count; i++)
        git_sandbox_show(layout.git_folders->items[i], layout.git_folders->items[i], &options);
    buffer_printf(&options, "--chdir%c%s%c", '\0', project, '\0');
    buffer_put(&words,
               SLICE("--literal-pathspecs\0status\0--porcelain\0-z\0--no-renames\0--untracked-files=no\0"
                     "--ignore-submodules=all\0--\0"));
    for (size_t i = 0; i < candidates->count; i++)
        words_put(&words, candidates->items[i]);
    TRY(buffer_status(&options));
    TRY(buffer_status(&words));
    return git_sandbox_run(
        &(git_call){buffer_view(&options), .words = buffer_view(&words), .patience = PATIENCE_SECONDS}, out);
}

status head_check_run(const char *project, file_layout layout, text_list *out) {
    CLEANUP(text_list_free) text_list candidates = {0};
    CLEANUP(buffer_free) buffer printed = {.ceiling = 1 << 20};
    list_candidates(project, layout, &candidates);
    if (!candidates.count)
        return text_list_status(&candidates);
    TRY(ask_git(project, layout, &candidates, &printed));
    // Each record is two letters, a blank and a path.
    for (slice rest = buffer_view(&printed); slice_contains(rest, '\0');) {
        slice path = slice_after(slice_cut(&rest, '\0'), 3);
        for (size_t i = 0; i < candidates.count; i++)
            if (slice_starts_with(path, slice_of(candidates.items[i])) && !text_list_has(out, path.data))
                text_list_add(out, path);
    }
    return text_list_status(out);
}
