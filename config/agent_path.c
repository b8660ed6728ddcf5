#include "config/agent_path.h"

#include "base/os/path_walk.h"

#include <sys/stat.h>
#include <unistd.h>

static bool is_stiles(const home *where, const char *real) {
    const file_path *folders[] = {&where->config, &where->data, &where->state, &where->runtime};
    for (size_t i = 0; i < COUNT(folders); i++) {
        file_path folder;
        if (realpath(folders[i]->text, folder.text) && path_is_within(real, folder.text))
            return true;
    }
    return false;
}

static bool may_follow(const home *where, const text_list *folders, const char *link, const char *end,
                       link_policy links) {
    bool may_be_planted = false, stays = true;
    for (size_t i = 0; i < folders->count; i++) {
        const char *folder = folders->items[i];
        may_be_planted |= path_is_within(link, folder);
        stays &= !path_is_within(link, folder) || path_is_within(end, folder);
    }
    if (!may_be_planted || !path_is_replaceable(link) || is_stiles(where, link))
        return true;
    return links == LINKS_WITHIN && stays && !is_stiles(where, end);
}

static status judge_links(agent_reach reach, const path_walk *walk, link_policy links) {
    CLEANUP(text_list_free) text_list folders = {0};
    // If the rules do not load, go on without them, so that a backup still works. No agent can be started
    // under such rules.
    if (agent_reach_list(reach, &folders))
        TRY(agent_reach_list((agent_reach){reach.home, &(rule_files){0}}, &folders));
    for (size_t i = 0; i < walk->link_count; i++) {
        const char *link = walk->links[i].path;
        if (may_follow(reach.home, &folders, link, walk->real.text, links))
            continue;
        if (is_stiles(reach.home, walk->real.text))
            return failure(STATUS_INVALID,
                           "%s is a symbolic link, which an agent may have made, and leads to stile's own "
                           "files; remove it",
                           link);
        return path_walk_refuse_link(walk, link);
    }
    return STATUS_OK;
}

status agent_path_resolve(agent_reach reach, const char *path, link_policy links, file_path *real) {
    file_path absolute;
    TRY(file_path_make_absolute(path, &absolute));
    CLEANUP(path_walk_free) path_walk walk = {0};
    TRY(path_walk_follow(absolute.text, &walk));
    TRY(walk.link_count ? judge_links(reach, &walk, links) : STATUS_OK);
    *real = walk.real;
    return STATUS_OK;
}

static bool is_same_file(const struct stat *one, const char *path) {
    struct stat other;
    return path && stat(path, &other) == 0 && one->st_dev == other.st_dev && one->st_ino == other.st_ino;
}

status agent_path_read_real(const home *where, const char *real, buffer *out) {
    file_path key;
    struct stat about;
    TRY(file_path_format(&key, "%s/vault.key", where->data.text));
    if (lstat(real, &about) == 0 &&
        (is_same_file(&about, key.text) || is_same_file(&about, getenv("STILE_PASSPHRASE_FILE"))))
        return failure(STATUS_INVALID, "%s opens the vault, so stile reads it for nothing else", real);
    return file_read_exact(real, out);
}

status agent_path_read(agent_reach reach, const char *path, link_policy links, buffer *out) {
    // These name a descriptor that the owner passed, whose file may have no path.
    if (path_is_within(path, "/dev/fd") || strcmp(path, "/dev/stdin") == 0)
        return file_read(path, out);
    file_path real;
    TRY(agent_path_resolve(reach, path, links, &real));
    return agent_path_read_real(reach.home, real.text, out);
}

status agent_path_replace(agent_reach reach, const char *path, slice contents, mode_t mode) {
    file_path real;
    TRY(agent_path_resolve(reach, path, LINKS_REFUSED, &real));
    TRY(file_make_folders_exact(file_path_parent(real.text).text));
    return file_replace_exact(real.text, contents, mode);
}
