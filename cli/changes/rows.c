#include "cli/changes/rows.h"

#include "base/os/path_walk.h"
#include "base/os/terminal.h"
#include "base/table.h"
#include "run/files/path_lists.h"
#include "run/git/git_view.h"
#include "run/review/ledger.h"

enum { REMOVED_LISTED_MAX = 12 }; // a removed folder with more in it is one row

typedef struct {
    selection *chosen;
    bool folds, has_git;
    table installed, built; // the names of folders
    text_list obeyed;       // names with a slash on each side
    buffer ignored_paths, tracked_paths;
    table tracked; // in the owner's index, from the project's root
    table ignored; // as find_within gives them
    table groups;  // the number of each row that stands for many, by its path
    rows *out;
} maker;

static void maker_free(maker *self) {
    table *tables[] = {&self->installed, &self->built, &self->ignored, &self->tracked, &self->groups};
    for (size_t i = 0; i < COUNT(tables); i++)
        table_free(tables[i]);
    text_list_free(&self->obeyed);
    buffer_free(&self->ignored_paths);
    buffer_free(&self->tracked_paths);
}

const char *row_kind_name(row_kind kind) {
    static const char *const names[ROW_FOLDED + 1] = {
        [ROW_OBEYED] = "obeyed",   [ROW_EXECUTABLE] = "executable", [ROW_LINK] = "link",
        [ROW_SPECIAL] = "special", [ROW_IGNORED] = "ignored",       [ROW_REMOVED] = "removed",
        [ROW_REPOSITORY] = "git"};
    return names[kind];
}

static status read_lists(maker *self) {
    const struct {
        const char *kind;
        table *into;
    } lists[] = {{"installed", &self->installed}, {"built", &self->built}, {"editor", NULL}, {"held", NULL}};
    for (size_t i = 0; i < COUNT(lists); i++) {
        path_list names = path_list_open(lists[i].kind);
        for (slice name; (name = path_list_next(&names)).length;) {
            TRY(lists[i].into ? table_put(lists[i].into, name, self) : STATUS_OK);
            if (!lists[i].into)
                text_list_printf(&self->obeyed, "/%.*s/", SLICE_ARGS(name));
        }
    }
    text_list_add(&self->obeyed, SLICE("/.git/"));
    return text_list_status(&self->obeyed);
}

// With a slash before each name. Empty if it lies elsewhere.
static slice find_within(const maker *self, const char *path) {
    const char *project = self->chosen->home->project.text;
    return path_is_within(path, project) ? slice_of(path + strlen(project)) : SLICE("");
}

// The outermost folder at or above the change that has one of these names, as find_within gives it.
static slice find_folder(const maker *self, const review_change *item, const table *names) {
    slice within = find_within(self, item->path);
    for (slice rest = slice_after(within, 1); rest.length;) {
        slice name = slice_cut(&rest, '/');
        if (table_get(names, name) && (rest.length || S_ISDIR(item->after)))
            return slice_head(within, (size_t)(name.data - within.data) + name.length);
    }
    return SLICE("");
}

// Git takes no path through a link, so it is asked only about what the command's side has.
static status find_ignored(maker *self) {
    const review_changes *found = &self->chosen->reviewed;
    CLEANUP(buffer_free) buffer asked = {.ceiling = 1 << 30};
    slice last = {0};
    for (const review_change *item = found->items; item && item < found->items + found->count; item++) {
        slice within = find_within(self, item->path), folder = find_folder(self, item, &self->built);
        if (S_ISFIFO(item->after) &&
            slice_list_has(SLICE(".gitignore,exclude"), slice_of(file_path_name(item->path)))) {
            terminal_notice("warning: cannot tell which files git ignores, since %s is a pipe", item->path);
            return STATUS_OK;
        }
        if (!item->is_chosen || item->role || !within.length || !item->after ||
            (self->folds && !self->chosen->named.count && find_folder(self, item, &self->installed).length))
            continue;
        if (folder.length && !slice_equal(folder, last))
            buffer_printf(&asked, ".%.*s%c", SLICE_ARGS(folder), '\0');
        buffer_printf(&asked, ".%s%c", within.data, '\0');
        last = folder;
    }
    TRY(buffer_status(&asked));
    if (buffer_length(&asked) &&
        git_view_find_ignored(&self->chosen->review, buffer_view(&asked), &self->ignored_paths))
        terminal_notice("warning: cannot tell which files git ignores: %s", status_message());
    for (slice rest = buffer_view(&self->ignored_paths); rest.length;)
        TRY(table_put(&self->ignored, slice_after(slice_cut(&rest, '\0'), 1), self));
    return STATUS_OK;
}

// Git ignores no file that it tracks, and none is folded. The index may be large, so it is read only if that
// matters.
static status find_tracked(maker *self) {
    const review_changes *found = &self->chosen->reviewed;
    bool matters = false;
    for (const review_change *item = found->items; item && item < found->items + found->count && !matters;
         item++)
        matters = item->is_chosen && item->before && !S_ISDIR(item->before) && !item->role &&
                  (table_get(&self->ignored, find_within(self, item->path)) ||
                   find_folder(self, item, &self->installed).length ||
                   table_get(&self->ignored, find_folder(self, item, &self->built)));
    if (matters && git_view_list_tracked(&self->chosen->review, &self->tracked_paths)) {
        terminal_notice("warning: nothing is folded, since git cannot tell which files it tracks: %s",
                        status_message());
        self->folds = false;
    }
    for (slice rest = buffer_view(&self->tracked_paths); rest.length;)
        TRY(table_put(&self->tracked, slice_cut(&rest, '\0'), self));
    return STATUS_OK;
}

static bool is_tracked(const maker *self, const review_change *item) {
    return table_get(&self->tracked, slice_after(find_within(self, item->path), 1)) != NULL;
}

static bool is_named(const maker *self, slice folder, bool or_itself) {
    const text_list *named = &self->chosen->named;
    for (size_t i = 0; i < named->count; i++) {
        slice rest = slice_of(named->items[i]);
        if (slice_skip(&rest, folder) && (rest.length ? *rest.data == '/' : or_itself))
            return true;
    }
    return false;
}

// The real path of the folder that it is folded into, or nothing. What the owner has read must be read again
// if it changes, so that is not folded.
static slice find_fold(const maker *self, const review_change *item) {
    slice folder = find_folder(self, item, &self->installed), built = find_folder(self, item, &self->built);
    if (built.length && (!folder.length || built.length < folder.length)) {
        tree_path real = tree_path_format(-1, "%s%.*s", self->chosen->home->project.text, SLICE_ARGS(built));
        const review_change *top = review_changes_get(&self->chosen->reviewed, real.path.text);
        folder =
            (self->has_git ? table_get(&self->ignored, built) != NULL : top && !top->before) ? built : folder;
    }
    if (!folder.length)
        return folder;
    slice whole = {item->path, (size_t)(folder.data - item->path) + folder.length};
    bool stands_alone =
        !self->folds || is_named(self, whole, true) || is_tracked(self, item) ||
        (item->repository && slice_find(whole, SLICE("/.git/")) != SLICE_NOWHERE) ||
        (item->shown == SHOWN_IN_FULL && !item->role && ledger_is_outdated(&self->chosen->review, item));
    return stands_alone ? SLICE("") : whole;
}

static bool is_held_path(const maker *self, const review_change *item) {
    const text_list *obeyed = &self->chosen->review.obeyed;
    for (size_t i = 0; i < obeyed->count; i++)
        if (path_is_within(item->path, obeyed->items[i]) &&
            !strstr(item->path + strlen(obeyed->items[i]), "/worktrees/"))
            return true;
    return item->role == GIT_OBEYED;
}

// A tool that is started in a subfolder obeys what is there.
static bool has_obeyed_name(const maker *self, const review_change *item) {
    slice within = find_within(self, item->path);
    tree_path ended = tree_path_format(-1, "%.*s/", SLICE_ARGS(within));
    const char *worktree = strstr(ended.path.text, "/.claude/worktrees/");
    for (size_t i = 0; i < self->obeyed.count; i++)
        if (strstr(worktree ? worktree + 2 : ended.path.text, self->obeyed.items[i]))
            return true;
    return false;
}

static row_kind choose_kind(const maker *self, const review_change *item, bool is_folded) {
    bool is_a_package = is_folded && find_folder(self, item, &self->installed).length;
    bool was_executable = S_ISREG(item->before) && item->before & S_IXUSR;
    return is_held_path(self, item) ||
                   (!is_a_package && item->role <= GIT_OBEYED && has_obeyed_name(self, item))
               ? ROW_OBEYED
           : S_ISREG(item->after) && item->after & S_IXUSR && !was_executable ? ROW_EXECUTABLE
           : S_ISLNK(item->after)                                             ? ROW_LINK
           : !item->after                                                     ? ROW_REMOVED
           : !S_ISREG(item->after) && !S_ISDIR(item->after)                   ? ROW_SPECIAL
           : table_get(&self->ignored, find_within(self, item->path)) && !is_tracked(self, item)
               ? ROW_IGNORED
               : ROW_ORDINARY;
}

static change_kind find_change(const review_change *item) {
    return item && !item->before ? CHANGE_ADDED : item && !item->after ? CHANGE_REMOVED : CHANGE_CHANGED;
}

static status append(rows *self, row made) {
    row *items = arena_grow(&self->memory, self->items, self->count, sizeof *items);
    if (!items)
        return failure_memory();
    made.number = self->count;
    items[self->count++] = made;
    self->items = items;
    return STATUS_OK;
}

static status add_to_group(maker *self, slice path, row_kind kind, review_change *item) {
    size_t *number = table_get(&self->groups, path);
    if (!number) {
        TRY(arena_copy(&self->out->memory, path, &path));
        number = arena_allocate(&self->out->memory, sizeof *number);
        TRY(number ? table_put(&self->groups, path, number) : failure_memory());
        *number = self->out->count;
        TRY(append(self->out,
                   (row){path.data, kind, find_change(review_changes_get(&self->chosen->reviewed, path.data)),
                         .is_folder = kind != ROW_REPOSITORY}));
    }
    row *group = &self->out->items[item->row = *number];
    row_kind own = choose_kind(self, item, true);
    group->conflicts |= item->conflicts;
    group->is_blocked |= item->obstacle != NULL;
    group->files += !S_ISDIR(item->after ? item->after : item->before);
    group->removed += !item->after && !S_ISDIR(item->before);
    group->runnable += own == ROW_EXECUTABLE || own == ROW_LINK;
    return STATUS_OK;
}

// A folder that comes or goes with its files needs no row.
static status add_reviewed(maker *self, review_change *item) {
    const review_changes *found = &self->chosen->reviewed;
    slice fold = find_fold(self, item);
    row_kind kind = choose_kind(self, item, fold.length != 0);
    if (item->role > GIT_OBEYED && !fold.length &&
        (item->role == GIT_WATCHED || !is_named(self, slice_of(item->repository), false)))
        return add_to_group(self, slice_of(item->repository), ROW_REPOSITORY, item);
    if (fold.length && kind != ROW_OBEYED)
        return add_to_group(self, fold, ROW_FOLDED, item);
    bool is_folder = S_ISDIR(item->after ? item->after : item->before);
    if (is_folder && !(item->before && item->after) && !item->conflicts &&
        item + 1 < found->items + found->count && path_is_within(item[1].path, item->path))
        return STATUS_OK;
    item->row = self->out->count;
    return append(self->out, (row){item->path, kind, find_change(item), is_folder, item->conflicts,
                                   item->obstacle != NULL, .reviewed = item});
}

static status add_all_reviewed(maker *self) {
    review_changes *found = &self->chosen->reviewed;
    const review_change *removed = NULL;
    for (size_t i = 0; i < found->count; i++) {
        review_change *item = &found->items[i];
        item->row = SIZE_MAX;
        if (!item->is_chosen)
            continue;
        if (!removed || !path_is_within(item->path, removed->path))
            removed = self->folds && !item->after &&
                              (!item->repository || strcmp(item->repository, item->path) == 0) &&
                              !is_named(self, slice_of(item->path), true) &&
                              review_changes_skip(found, item) - item > REMOVED_LISTED_MAX
                          ? item
                          : NULL;
        TRY(removed ? add_to_group(self, slice_of(removed->path), ROW_REMOVED, item)
                    : add_reviewed(self, item));
    }
    return STATUS_OK;
}

static int compare(const void *first, const void *second) {
    const row *a = first, *b = second;
    return a->kind != b->kind ? (int)a->kind - (int)b->kind : strcmp(a->path, b->path);
}

status rows_make(selection *chosen, bool folds, rows *out) {
    CLEANUP(maker_free) maker self = {chosen, folds, .out = out};
    for (size_t i = 0; i < chosen->held.count; i++) {
        const change *each = &chosen->held.items[i];
        TRY(append(out,
                   (row){each->path, ROW_OBEYED, each->kind, .conflicts = each->conflicts, .held = each}));
    }
    if (chosen->reviewed.count) {
        tree_path marker = tree_path_format(chosen->store.host, "%s/.git", chosen->home->project.text);
        self.has_git = tree_path_examine(&marker, &(struct stat){0}) ||
                       review_changes_get(&chosen->reviewed, marker.path.text);
        TRY(read_lists(&self));
        TRY(self.has_git ? find_ignored(&self) : STATUS_OK);
        TRY(self.has_git ? find_tracked(&self) : STATUS_OK);
        TRY(add_all_reviewed(&self));
    }
    if (out->count)
        qsort(out->items, out->count, sizeof *out->items, compare);
    return STATUS_OK;
}

void rows_free(rows *self) {
    arena_free(&self->memory);
}
