#include "run/git/git_undo.h"

#include "base/encoding.h"
#include "base/os/path_walk.h"
#include "base/os/project.h"
#include "base/table.h"
#include "run/git/git_index.h"
#include "run/git/git_view.h"
#include "run/review/git_records.h"
#include "run/review/git_refs.h"
#include "run/undo/file_swap.h"

#include <fcntl.h>

typedef struct {
    const journal *last;
    const char *repository;
    table steps;    // by path
    text_list busy; // the repositories that have been worked in since
} inquiry;

static status refuse_news(void *context, const tree_entry *entry) {
    const inquiry *self = context;
    struct stat about;
    if (entry->type == DT_DIR)
        return slice_list_has(SLICE("/objects,/lfs"), slice_of(entry->path)) ? STATUS_WAITING : STATUS_OK;
    tree_path file = tree_path_format(-1, "%s%s", self->repository, entry->path);
    const journal_step *step = table_get(&self->steps, slice_of(file.path.text));
    bool is_news = step ? !journal_step_is_untouched(self->last, step)
                        : strcmp(entry->name, SWAP_DRAFT) != 0 &&
                              fstatat(entry->folder, entry->name, &about, AT_SYMLINK_NOFOLLOW) == 0 &&
                              store_time_is_from(about.st_ctim, self->last->began);
    return is_news ? STATUS_REFUSED : STATUS_OK;
}

static bool is_of(const journal_step *step, const char *repository) {
    return strcmp(step->repository, repository) == 0;
}

// An index that git has only refreshed counts as the one that was applied, and so does a ref that it has only
// packed.
static status accept_rewritten(const journal *last, packed_refs *packed, journal_step *step) {
    tree_path file = tree_path_format(last->store->host, "%s", step->path);
    file_state now = {0};
    if (step->role < GIT_POINTER || journal_step_is_untouched(last, step))
        return STATUS_OK;
    if (step->role == GIT_INDEX)
        return step->entries &&
                       git_index_digest(last->store, NULL, step->repository, step->path) == step->entries
                   ? file_state_take(&file, &step->after)
                   : STATUS_OK;
    if (git_is_a_ref(step->repository, step->path) && !tree_path_is_leaf(&file))
        TRY(packed_refs_find(packed, file.root, step->repository, step->path, &now));
    if (now.mode && file_state_has_content_of(&now, &step->after))
        step->after = (file_state){0};
    step->is_left = step->role == GIT_WATCHED && !step->after.mode;
    return STATUS_OK;
}

// A ref that had no file of its own is put back by removing that. Its packed value must then be as it was.
static bool is_packed_since(const journal *last, packed_refs *packed, const journal_step *step) {
    file_state now;
    return (step->role == GIT_POINTER || step->role == GIT_WATCHED) && !step->before.mode &&
           git_is_a_ref(step->repository, step->path) &&
           (packed_refs_find(packed, last->store->host, step->repository, step->path, &now) ||
            file_state_get_digest(&now) != step->entries);
}

static bool has_step(const inquiry *self, const char *folder, const char *name) {
    const journal_step *step =
        table_get(&self->steps, slice_of(tree_path_format(-1, "%s%s", folder, name).path.text));
    return step && step->role != GIT_WATCHED;
}

// Whether the owner has since checked out a branch that the undo would move or remove.
static bool is_checked_out_since(const inquiry *self) {
    int host = self->last->store->host;
    CLEANUP(text_list_free) text_list heads = {0};
    if (git_list_heads(host, self->repository, &heads))
        return true;
    for (size_t i = 0; i < heads.count; i++) {
        tree_path head = tree_path_format(host, "%s", heads.items[i]);
        struct stat about;
        file_path branch;
        if (!table_get(&self->steps, slice_of(head.path.text)) && tree_path_examine(&head, &about) &&
            store_time_is_from(about.st_ctim, self->last->began) &&
            git_find_branch(host, self->repository, head.path.text, &branch) &&
            (has_step(self, branch.text, "") || has_step(self, self->repository, "/packed-refs")))
            return true;
    }
    return false;
}

// A worktree, a submodule or a nested repository that the apply made stays, with the records that it needs.
static void keep_checkouts(journal *last, const char *project, const char *repository) {
    for (const journal_step *marker = last->steps; marker < last->steps + last->count; marker++) {
        file_path folder = file_path_parent(marker->path), named, real;
        tree_path file = tree_path_format(last->store->host, "%s", marker->path);
        CLEANUP(buffer_free) buffer text = {.ceiling = 2 * PATH_MAX};
        if (marker->before.mode || strcmp(file_path_name(marker->path), ".git") != 0 ||
            strcmp(folder.text, project) == 0)
            continue;
        slice written =
            tree_path_read(&file, &text) ? SLICE(".git") : project_read_pointer(".git", buffer_view(&text));
        if (file_path_format(&named, "%s/%.*s", slice_starts_with(written, SLICE("/")) ? "" : folder.text,
                             SLICE_ARGS(written)) ||
            !realpath(named.text, real.text) || !path_is_within(real.text, repository))
            continue;
        for (journal_step *step = last->steps; step < last->steps + last->count; step++)
            step->is_left |= path_is_within(step->path, folder.text) || path_is_within(step->path, real.text);
    }
}

static bool is_under_review(const journal *last, const char *project, const char *repository) {
    CLEANUP(review_close) review held = REVIEW_NONE;
    if (review_open(last->store, project, &held))
        return false;
    tree_path folder = review_commands(&held, repository);
    return !tree_path_is_empty(&folder);
}

// What the owner keeps of a repository may name commits of its submodules.
static bool is_within_a_busy_one(const inquiry *self) {
    for (size_t i = 0; i < self->busy.count; i++)
        if (path_is_within(self->repository, self->busy.items[i]))
            return true;
    return false;
}

// A line of a log starts with the id before and the id after. Any other record's lines start with an id, if
// they have one.
static void put_ids(slice text, bool is_a_log, buffer *out) {
    CLEANUP(buffer_free) buffer bytes = {0};
    while (text.length) {
        buffer_clear(&bytes);
        slice line = slice_cut(&text, '\n'), id = slice_next_word(&line);
        id = is_a_log ? slice_next_word(&line) : id;
        if (id.length >= 40 && hex_decode(id, &bytes))
            buffer_printf(out, "%.*s\n", SLICE_ARGS(id));
    }
}

// The owner's `git gc` may have pruned what only the old refs or the old index led to.
static status check_kept(const journal *last, const char *repository) {
    CLEANUP(buffer_free) buffer ids = {0}, index = {.ceiling = 1 << 30}, text = {.ceiling = 1 << 30};
    tree_path head = tree_path_format(last->store->host, "%s/HEAD", repository);
    if (strcmp(last->state, "last") != 0 || !tree_path_is_leaf(&head))
        return STATUS_OK;
    for (const journal_step *step = last->steps; step < last->steps + last->count; step++) {
        if (!is_of(step, repository) || step->is_left || !S_ISREG(step->before.mode) ||
            (step->role != GIT_POINTER && step->role != GIT_INDEX))
            continue;
        tree_path kept = journal_find_kept(last, step);
        buffer *into = step->role == GIT_INDEX ? &index : &text;
        buffer_clear(into);
        TRY(tree_path_read(&kept, into));
        if (into == &text)
            put_ids(buffer_view(&text), slice_ends_with(slice_of(step->path), SLICE("/logs/refs/stash")),
                    &ids);
    }
    if ((!buffer_length(&ids) && !buffer_length(&index)) ||
        !git_view_check_whole(
            &(git_view){last->store, .repository = repository, .index = buffer_view(&index)},
            SLICE("--not\0--all\0"), buffer_view(&ids)))
        return STATUS_OK;
    return failure(STATUS_REFUSED,
                   "nothing was undone, since %s no longer has all that would be put back, as after `git "
                   "gc`: %s. Use git to take "
                   "the changes back",
                   repository, status_message());
}

// Whatever else git has written since, such as a branch or a stash, may need the objects that were added. So
// may the commits of a review, unless this apply never finished and they are still in it.
static status guard_repository(journal *last, const char *project, inquiry *asked) {
    CLEANUP(packed_refs_free) packed_refs packed = {0};
    bool has_moved = is_checked_out_since(asked), is_new = false;
    for (journal_step *step = last->steps; step < last->steps + last->count; step++) {
        if (!is_of(step, asked->repository))
            continue;

        is_new |= !step->before.mode && strcmp(step->path + strlen(step->repository), "/HEAD") == 0;
        if (step->role <= GIT_OBJECT ||
            (journal_step_is_untouched(last, step) &&
             (has_step(asked, asked->repository, "/packed-refs") || !is_packed_since(last, &packed, step))))
            continue;
        step->is_left = git_record_yields(step->path, step->role);
        has_moved |= !step->is_left;
    }
    tree_path reviews = tree_path_format(last->store->folder, "/reviews");
    bool has_news = is_within_a_busy_one(asked) ||
                    tree_walk(AT_FDCWD, asked->repository, refuse_news, asked) != STATUS_OK,
         is_needed = has_news || (strcmp(last->state, "applying") != 0 && !tree_path_is_empty(&reviews)),
         stays = has_moved ||
                 (is_new && (has_news || (is_needed && is_under_review(last, project, asked->repository))));
    for (journal_step *step = last->steps; step < last->steps + last->count; step++) {
        if (!is_of(step, asked->repository))
            continue;
        step->is_left |= is_needed && step->role == GIT_OBJECT;
        if (stays)
            step->obstacle =
                "this repository has been worked in since; use git to take the command's commits back";
    }
    if (has_news || stays)
        text_list_add(&asked->busy, slice_of(asked->repository));
    if (stays)
        keep_checkouts(last, project, asked->repository);
    TRY(text_list_status(&asked->busy));
    return stays || !has_news ? STATUS_OK : check_kept(last, asked->repository);
}

static void inquiry_free(inquiry *self) {
    table_free(&self->steps);
    text_list_free(&self->busy);
}

status git_undo_guard(journal *last, const char *project) {
    CLEANUP(inquiry_free) inquiry asked = {.last = last};
    CLEANUP(text_list_free) text_list repositories = {0};
    CLEANUP(packed_refs_free) packed_refs packed = {0};
    for (journal_step *step = last->steps; step < last->steps + last->count; step++) {
        TRY(accept_rewritten(last, &packed, step));
        TRY(step->role ? table_put(&asked.steps, slice_of(step->path), step) : STATUS_OK);
        if (step->role > GIT_OBEYED && !text_list_has(&repositories, step->repository))
            text_list_add(&repositories, slice_of(step->repository));
    }
    text_list_sort(&repositories);
    for (size_t i = 0; i < repositories.count; i++) {
        asked.repository = repositories.items[i];
        TRY(guard_repository(last, project, &asked));
    }
    return text_list_status(&repositories);
}
