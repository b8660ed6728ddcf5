#include "run/review/git_records.h"

#include <fnmatch.h>

// The first that matches decides. A `*` matches slashes too.
static const struct {
    git_role role;
    const char *patterns;
} roles[] = {
    {GIT_OBEYED, "objects/info/*alternates"},
    {GIT_DROPPED, "*.lock gc.pid"},
    {GIT_OBJECT, "objects objects/* lfs lfs/objects lfs/objects/*"},
    {GIT_POINTER, "HEAD refs refs/* logs/refs/stash packed-refs reftable reftable/* shallow MERGE_HEAD "
                  "REBASE_HEAD REVERT_HEAD "
                  "CHERRY_PICK_HEAD"},
    {GIT_INDEX, "index"},
    {GIT_SCRATCH,
     "logs/* lfs/* info/refs ORIG_HEAD FETCH_HEAD AUTO_MERGE COMMIT_EDITMSG TAG_EDITMSG MERGE_MSG MERGE_MODE "
     "MERGE_RR SQUASH_MSG description gc.log sharedindex.* hooks/*.sample"},
};

#define USUAL_FOLDERS "logs hooks info branches worktrees modules modules/*"

static bool matches(const char *patterns, const char *within) {
    char pattern[NAME_MAX];
    for (slice rest = slice_of(patterns), word; (word = slice_next_word(&rest)).length;)
        if (text_format(pattern, sizeof pattern, "%.*s", SLICE_ARGS(word)) &&
            fnmatch(pattern, within, 0) == 0)
            return true;
    return false;
}

static tree_path at(int root, slice folder, const char *name) {
    return tree_path_format(root, "%.*s/%s", SLICE_ARGS(folder), name);
}

static bool either_has(const review *held, slice folder, const char *name) {
    tree_path commands = at(held->files, folder, name), owners = at(held->store->host, folder, name);
    return tree_path_is_leaf(&commands) || tree_path_is_leaf(&owners);
}

bool git_records_owner_has(const review *held, const char *repository) {
    tree_path head = at(held->store->host, slice_of(repository), "HEAD");
    return tree_path_is_leaf(&head);
}

bool git_records_command_has(const review *held, const review_changes *found, const char *repository) {
    const review_change *head = review_changes_get(found, at(-1, slice_of(repository), "HEAD").path.text);
    return head ? head->after != 0 : git_records_owner_has(held, repository);
}

// The length of the outermost git folder's path, or 0.
static size_t find_outermost(const review *held, const review_change *item) {
    const char *top = review_find_top(held, item->path);
    if (top != held->tops.items[0])
        return strlen(top);
    const char *found = strstr(item->path + strlen(top), "/.git/");
    bool is_one = strcmp(file_path_name(item->path), ".git") == 0 && item->path[strlen(top)] &&
                  S_ISDIR(item->after ? item->after : item->before);
    return found ? (size_t)(found - item->path) + strlen("/.git") : is_one ? strlen(item->path) : 0;
}

// Moves *length on to a submodule's git folder where the path is in one, and gives the path within that, or
// within the record of one of its worktrees.
static const char *find_within(const review *held, const char *path, size_t *length) {
    for (;;) {
        slice rest = slice_after(slice_of(path), *length + 1);
        if (slice_skip(&rest, SLICE("worktrees/")))
            slice_cut(&rest, '/');
        const char *within = rest.length ? rest.data : "", *end = strchrnul(within, '/');
        if (!slice_starts_with(rest, SLICE("modules/")))
            return within;
        slice folder;
        do {
            if (!*end)
                return within;
            end = strchrnul(end + 1, '/');
            folder = (slice){path, (size_t)(end - path)};
        } while (!either_has(held, folder, "config") || !either_has(held, folder, "HEAD"));
        *length = folder.length;
    }
}

// Git checks a pack only if it has both of its files, so neither is taken alone.
static bool is_new_object(const review_changes *found, const review_change *item, const char *within) {
    if (item->before || S_ISDIR(item->after) || matches("objects/[0-9a-f][0-9a-f]/[0-9a-f]* lfs/*", within))
        return !item->before;
    if (!matches("objects/pack/*.pack objects/pack/*.idx objects/pack/*.promisor", within))
        return false;
    int stem = (int)(strrchr(item->path, '.') - item->path);
    const review_change *pack = review_changes_get(
                            found, tree_path_format(-1, "%.*s.pack", stem, item->path).path.text),
                        *index = review_changes_get(
                            found, tree_path_format(-1, "%.*s.idx", stem, item->path).path.text);
    return pack && index && !pack->before && !index->before;
}

static git_role find_role_by_name(const review_change *item, const char *within) {
    bool is_folder = S_ISDIR(item->after ? item->after : item->before);
    for (size_t i = 0; i < COUNT(roles); i++) {
        if (!matches(roles[i].patterns, within))
            continue;
        // Git makes and removes these as their refs come and go.
        return is_folder && roles[i].role == GIT_POINTER && strchr(within, '/') ? GIT_SCRATCH : roles[i].role;
    }
    return is_folder && (!*within || matches(USUAL_FOLDERS, within)) ? GIT_SCRATCH : GIT_OBEYED;
}

static git_role choose_role(const review *held, const review_changes *found, const review_change *item,
                            const char *within) {
    git_role role = find_role_by_name(item, within);
    if ((S_ISDIR(item->before) && S_ISDIR(item->after)) ||
        !either_has(held, slice_of(item->repository), "HEAD"))
        return GIT_OBEYED;
    // No check covers these, so one that could be run is shown.
    if (role == GIT_SCRATCH && item->after && !S_ISDIR(item->after) &&
        (!S_ISREG(item->after) || (item->after & S_IXUSR && !matches("hooks/*.sample", within))))
        return GIT_OBEYED;
    if (role == GIT_DROPPED && item->before)
        return GIT_POINTER;
    if (role != GIT_OBJECT)
        return role;
    if (!git_records_owner_has(held, item->repository) ||
        !git_records_command_has(held, found, item->repository))
        return item->before ? GIT_POINTER : GIT_SCRATCH;
    return is_new_object(found, item, within) ? GIT_OBJECT : GIT_DROPPED;
}

status git_records_classify(const review *held, review_changes *found) {
    slice repository = {0};
    for (size_t i = 0; i < found->count; i++) {
        review_change *item = &found->items[i];
        size_t length = find_outermost(held, item);
        if (!length)
            continue;
        const char *within = find_within(held, item->path, &length);
        slice wanted = {item->path, length};
        TRY(slice_equal(repository, wanted) ? STATUS_OK : arena_copy(&found->memory, wanted, &repository));
        item->repository = repository.data;
        item->role = choose_role(held, found, item, within);
        item->is_odd = item->after && !S_ISREG(item->after) && !S_ISDIR(item->after) &&
                       item->role != GIT_DROPPED && (item->role != GIT_OBEYED || !S_ISLNK(item->after));
    }
    return STATUS_OK;
}

bool git_record_is_of(const review_change *item, const char *repository) {
    return item->role > GIT_OBEYED && strcmp(item->repository, repository) == 0;
}

bool git_records_are_odd(const review_changes *found, const char *repository) {
    for (size_t i = 0; i < found->count; i++)
        if (found->items[i].is_odd && strcmp(found->items[i].repository, repository) == 0)
            return true;
    return false;
}

// An editor fetches by itself.
bool git_record_yields(const char *path, git_role role) {
    return role == GIT_SCRATCH ||
           (role == GIT_POINTER && strstr(path, "/refs/remotes/") && !strstr(path, "/refs/heads/"));
}

status git_records_list_repositories(const review_changes *found, text_list *out) {
    for (size_t i = 0; i < found->count; i++) {
        const review_change *item = &found->items[i];
        if (item->is_chosen && item->role > GIT_OBEYED && item->role < GIT_WATCHED &&
            !text_list_has(out, item->repository))
            text_list_add(out, slice_of(item->repository));
    }
    return text_list_status(out);
}
