#include "cli/changes/selection.h"

#include "base/os/path_walk.h"
#include "base/os/user_namespace.h"
#include "cli/changes/settling.h"
#include "cli/run/from_inside.h"
#include "run/monitor/monitor.h"
#include "run/review/git_records.h"

#include <signal.h>
#include <unistd.h>

// Without it, what cannot be read or written is refused one by one.
static void outrank_modes(void) {
    static bool has_tried;
    if (!has_tried && geteuid() != 0)
        (void)!user_namespace_enter(0);
    has_tried = true;
}

status selection_lock(const home *where, selection *out) {
    out->home = where;
    (void)signal(SIGXFSZ, SIG_IGN); // so that a limit on a file's size shows as a failed write
    TRY(from_inside_refuse("held changes are the owner's to see and apply"));
    TRY(project_store_open(where, false, &out->store));
    TRY(monitor_clear_up(&out->store));
    TRY(project_store_lock(&out->store, LOCK_TO_REVIEW, &out->lock));
    status found = review_open(&out->store, where->project.text, &out->review);
    if (found != STATUS_NOT_FOUND || journal_exists(&out->store, where->project.text))
        outrank_modes();
    TRY(found == STATUS_NOT_FOUND ? STATUS_OK : found);
    return undoing_recover(where, &out->store, &out->recovery);
}

status selection_reload(selection *self) {
    if (self->review.files < 0)
        return STATUS_OK;
    self->is_in_use = review_is_in_use(&self->review);
    return settling_find_changes(&self->review, self->is_in_use, &self->reviewed);
}

// The last name is not followed, since a change may be a link.
static status resolve(const char *typed, file_path *out) {
    file_path whole;
    CLEANUP(path_walk_free) path_walk walk = {0};
    TRY(file_path_make_absolute_typed(typed, &whole));
    const char *name = file_path_name(whole.text);
    bool is_plain = *name && !slice_list_has(SLICE(".,.."), slice_of(name));
    TRY(path_walk_follow(is_plain ? file_path_parent(whole.text).text : whole.text, &walk));
    return file_path_format(out, "%s%s%s", walk.real.text, is_plain ? "/" : "", is_plain ? name : "");
}

static bool is_a_change(const review_change *item) {
    return item->role < GIT_WATCHED;
}

// The project's root stands for its git folder too.
static bool is_under(const selection *self, const char *path, const char *named) {
    return path_is_within(path, named) ||
           (strcmp(named, self->home->project.text) == 0 && review_find_top(&self->review, path));
}

static bool choose_under(selection *self, const char *named, bool *chosen) {
    bool has_any = false;
    for (size_t i = 0; i < self->held.count; i++)
        if (is_under(self, self->held.items[i].path, named))
            has_any = chosen[i] = true;
    for (size_t i = 0; i < self->reviewed.count; i++)
        if (is_a_change(&self->reviewed.items[i]) && is_under(self, self->reviewed.items[i].path, named))
            has_any = self->reviewed.items[i].is_chosen = true;
    if (has_any)
        text_list_add(&self->named, slice_of(named));
    return has_any;
}

// A path may also be as it is listed, from a subfolder.
static status choose(selection *self, const char *typed, bool *chosen) {
    file_path path, listed;
    TRY(resolve(typed, &path));
    if (*typed && choose_under(self, path.text, chosen))
        return text_list_status(&self->named);
    TRY(file_path_format(&listed, "%s/%s", self->home->project.text, typed));
    TRY(resolve(listed.text, &path));
    return *typed && *typed != '/' && !slice_list_has(SLICE(".,..,./,../"), slice_of(typed)) &&
                   choose_under(self, path.text, chosen)
               ? text_list_status(&self->named)
               : failure(STATUS_INVALID, "nothing is held at %s; `stile changes` lists what is", typed);
}

// A repository's records go together.
static status choose_whole_repositories(review_changes *found) {
    CLEANUP(text_list_free) text_list repositories = {0};
    TRY(git_records_list_repositories(found, &repositories));
    for (size_t i = 0; i < found->count; i++)
        if (found->items[i].role > GIT_OBEYED && found->items[i].role < GIT_DROPPED)
            found->items[i].is_chosen = text_list_has(&repositories, found->items[i].repository);
    return STATUS_OK;
}

static void add_to_stamp(selection *self, const char *path, uint64_t stamp) {
    for (self->stamp ^= stamp; *path; path++)
        self->stamp = (self->stamp + (uint8_t)*path) * 0x9e3779b97f4a7c15;
}

static status choose_all(selection *self, char *const *paths) {
    bool *chosen = arena_allocate(&self->held.memory, self->held.count + 1);
    if (!chosen)
        return failure_memory();
    for (char *const *each = paths; *each; each++)
        TRY(choose(self, *each, chosen));
    size_t kept = 0;
    for (size_t i = 0; i < self->held.count; i++) {
        const change *each = &self->held.items[i];
        tree_path copy = held_path_at(each->held, VERSION_COPY, each->within);
        struct stat about;
        tree_path_examine(&copy, &about);
        add_to_stamp(self, each->path, file_stamp_of(&about));
        if (chosen[i] || !*paths)
            self->held.items[kept++] = *each;
    }
    self->held.count = kept;
    for (size_t i = 0; i < self->reviewed.count; i++) {
        review_change *each = &self->reviewed.items[i];
        each->is_chosen |= !*paths && is_a_change(each);
        if (is_a_change(each))
            add_to_stamp(self, each->path, each->stamp);
    }
    return choose_whole_repositories(&self->reviewed);
}

static status open_some(const home *where, char *const *paths, bool has_review, selection *out) {
    status result = selection_lock(where, out);
    if (result != STATUS_NOT_FOUND) {
        TRY(result);
        TRY(has_review ? selection_reload(out) : STATUS_OK);
        TRY(changes_load(&out->store, &out->held));
    }
    return choose_all(out, paths);
}

status selection_open(const home *where, char *const *paths, selection *out) {
    return open_some(where, paths, true, out);
}

status selection_open_held(const home *where, selection *out) {
    return open_some(where, (char *[]){NULL}, false, out);
}

bool selection_takes(const review_change *item) {
    return item->is_chosen && !item->obstacle && item->role != GIT_WATCHED;
}

void selection_name_all(const selection *chosen, logged_names *out) {
    for (size_t i = 0; i < chosen->held.count; i++)
        logged_names_add(out, chosen->held.items[i].path, NULL);
    for (size_t i = 0; i < chosen->reviewed.count; i++) {
        const review_change *each = &chosen->reviewed.items[i];
        if (selection_takes(each))
            logged_names_add(out, each->path, each->role > GIT_OBEYED ? each->repository : NULL);
    }
}

bool selection_has_reviewed(const selection *self) {
    for (size_t i = 0; i < self->reviewed.count; i++)
        if (self->reviewed.items[i].is_chosen)
            return true;
    return false;
}

status selection_check_unused(const selection *self) {
    return self->is_in_use && selection_has_reviewed(self)
               ? failure(STATUS_REFUSED, "a run under review is still working on these files; end it first")
               : STATUS_OK;
}

void selection_close(selection *self) {
    changes_free(&self->held);
    review_changes_free(&self->reviewed);
    review_close(&self->review);
    text_list_free(&self->named);
    descriptor_close(&self->lock);
    project_store_close(&self->store);
}
