#include "cli/run/head_check.h"

#include "base/os/child.h"
#include "base/os/tree_walk.h"
#include "base/words.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

enum { PATIENCE = 20000, OUTPUT_MAX = 1 << 20 };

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

static void put_command(const engine *bubblewrap, const char *project, file_layout layout,
                        const text_list *candidates, buffer *out) {
    words_put(out, bubblewrap->path.text);
    buffer_put(out,
               SLICE("--unshare-all\0--unshare-user\0--cap-drop\0ALL\0--die-with-parent\0--dev\0/dev\0"));
    const char *shown[] = {"/usr",       "/bin",
                           "/lib",       "/lib64",
                           "/nix/store", "/run/current-system",
                           project,      layout.git_folders->count ? layout.git_folders->items[0] : NULL};
    for (size_t i = 0; i < COUNT(shown) && shown[i]; i++)
        buffer_printf(out, "--ro-bind-try%c%s%c%s%c", '\0', shown[i], '\0', shown[i], '\0');
    buffer_printf(out, "--chdir%c%s%c", '\0', project, '\0');
    buffer_put(out, SLICE("--\0git\0--literal-pathspecs\0--no-optional-locks\0-c\0core.fsmonitor=\0status\0--"
                          "porcelain\0-z\0"
                          "--no-renames\0--untracked-files=no\0--ignore-submodules=all\0--\0"));
    for (size_t i = 0; i < candidates->count; i++)
        words_put(out, candidates->items[i]);
}

static status run_git(char *const *words, buffer *out) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return failure_errno("cannot run git");
    CLEANUP(descriptor_close) int reading = ends[0], writing = ends[1];
    char *environment[] = {(char[]){"PATH=/usr/bin:/usr/local/bin:/bin:/run/current-system/sw/bin"}, NULL};
    pid_t child = child_spawn(words[0], words, environment,
                              &(child_options){CHILD_DESCRIPTORS(CHILD_NULL, writing, CHILD_NULL),
                                               .group = CHILD_IN_OWN_SESSION, .dies_with_parent = true});
    if (child < 0)
        return failure_errno("cannot run git");
    descriptor_close(&writing);
    char block[4096];
    ssize_t got = -1;
    while (!out->failed && poll(&(struct pollfd){reading, POLLIN, 0}, 1, PATIENCE) > 0 &&
           (got = read(reading, block, sizeof block)) > 0)
        buffer_put(out, (slice){block, (size_t)got});
    if (got)
        kill(-child, SIGKILL);
    return child_wait(child) ? failure(STATUS_SYSTEM, "git failed or took too long") : buffer_status(out);
}

status head_check_run(const engine *bubblewrap, const char *project, file_layout layout, text_list *out) {
    CLEANUP(text_list_free) text_list candidates = {0};
    CLEANUP(buffer_free) buffer line = {0}, printed = {.ceiling = OUTPUT_MAX};
    list_candidates(project, layout, &candidates);
    if (!candidates.count)
        return text_list_status(&candidates);
    put_command(bubblewrap, project, layout, &candidates, &line);
    TRY(buffer_status(&line));
    OWNED(words_free) char **words = words_list(buffer_view(&line));
    TRY(words ? run_git(words, &printed) : failure_memory());
    // Each record is two letters, a blank and a path.
    for (slice rest = buffer_view(&printed); slice_contains(rest, '\0');) {
        slice path = slice_after(slice_cut(&rest, '\0'), 3);
        for (size_t i = 0; i < candidates.count; i++)
            if (slice_starts_with(path, slice_of(candidates.items[i])) && !text_list_has(out, path.data))
                text_list_add(out, path);
    }
    return text_list_status(out);
}
