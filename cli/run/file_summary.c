#include "cli/run/file_summary.h"

#include "base/os/sealed_file.h"
#include "base/os/signals.h"
#include "base/os/terminal.h"
#include "cli/changes/offer.h"
#include "cli/run/head_check.h"
#include "run/held/changes.h"
#include "run/held/held_store.h"
#include "run/held/new_repositories.h"
#include "run/home/home_contents.h"

#include <stdio.h>
#include <unistd.h>

enum { ROWS_SHOWN = 12 };

// A warning is given only once, so all of its rows are shown. `ending` may be NULL.
static void print_list(const char *heading, const text_list *rows, const char *ending) {
    if (!rows->count)
        return;
    size_t most = slice_starts_with(slice_of(heading), SLICE("warning:")) ? SIZE_MAX : ROWS_SHOWN;
    CLEANUP(buffer_free) buffer text = {.ceiling = 1 << 30};
    for (size_t i = 0; i < size_min(rows->count, most); i++) {
        buffer_put_text(&text, "  ");
        terminal_escape(slice_of(rows->items[i]), &text);
        buffer_put_byte(&text, '\n');
    }
    if (rows->count > most)
        buffer_printf(&text, "  and %zu more\n", rows->count - most);
    terminal_notice("%s", heading);
    (void)fprintf(stderr, "%s%s", buffer_text(&text), ending ? ending : "");
}

static repository_search get_search(const file_summary *self) {
    return (repository_search){&self->planned->store, &self->writable, &self->guarded};
}

// With --all-files, the whole machine would have to be searched.
static status list_folders(file_summary *self, file_layout layout) {
    const mounts *table = layout.mounts;
    for (const mount_entry *each = table->items + 1;
         each < table->items + table->count && table->items->role != MOUNT_WORKSPACE; each++) {
        bool is_open = (each->role == MOUNT_WORKSPACE || each->role == MOUNT_WRITE) &&
                       each->kind == PATH_FOLDER && !each->is_reviewed;
        if (is_open && mount_get_view(mounts_find_around(table, each)) != VIEW_WRITABLE &&
            !path_is_within(each->path, self->home->cache.text))
            text_list_add(&self->writable, slice_of(each->path));
        if (each->role == MOUNT_GUARDED || each->role == MOUNT_READ_ONLY)
            text_list_add(&self->guarded, slice_of(each->path));
    }
    for (size_t i = 0; i < layout.holds->count; i++)
        text_list_add(&self->guarded, slice_of(layout.holds->items[i].path));
    TRY(text_list_status(&self->guarded));
    return text_list_status(&self->writable);
}

static status tell_of_masked(const project_store *store, file_layout layout, struct timespec now) {
    CLEANUP(text_list_free) text_list masked = {0}, covered = {0};
    TRY(home_contents_list_masked(store, layout.mounts, project_store_get_mark(store, "compared"), &masked));
    print_list("you have changed these, but the command sees its own version in the private home:", &masked,
               "  to give it yours: stile home reset PATH\n");
    TRY(layout.is_locked
            ? STATUS_OK
            : home_contents_list_covered(store, project_store_get_mark(store, "compared"), &covered));
    print_list("the command now sees a folder of yours in place of its own, which is kept at:", &covered,
               NULL);
    return project_store_set_mark(store, "compared", now);
}

status file_summary_begin(const home *where, const planning *planned, file_summary *out) {
    *out = (file_summary){where, planned, -1, .began = store_time_now()};
    TRY(memory_file_make(&out->notices));
    if (!planned->files)
        return STATUS_OK;
    HELD_SIGNALS before = signals_hold(); // so that a reader is gone before this process is
    file_layout layout = file_plan_get_layout(planned->files);
    out->git_stamp = layout.reviewed->count ? 0 : head_check_stamp(where->project.text, layout);
    TRY(list_folders(out, layout));
    repository_search search = get_search(out);
    TRY(new_repositories_begin(&search));
    for (size_t i = 0; i < planned->still_held.count; i++)
        if (holds_find(layout.holds, planned->still_held.items[i]))
            terminal_notice("the command still sees its changes to %s, and can commit them",
                            planned->still_held.items[i]);
    return layout.has_layers ? tell_of_masked(&planned->store, layout, out->began) : STATUS_OK;
}

void file_summary_pass_notices(file_summary *self) {
    CLEANUP(buffer_free) buffer text = {0};
    if (sealed_file_read(self->notices, &text) == STATUS_OK &&
        descriptor_write_all(STDERR_FILENO, slice_after(buffer_view(&text), self->notices_shown)) ==
            STATUS_OK)
        self->notices_shown = buffer_length(&text);
}

static status tell_of_home(const file_summary *self) {
    CLEANUP(text_list_free) text_list written = {0};
    TRY(home_contents_list(&self->planned->store, self->began, &written));
    print_list("written in this project's private home, and not in yours (see `stile home`):", &written,
               NULL);
    return STATUS_OK;
}

static status tell_of_repositories(const file_summary *self) {
    CLEANUP(text_list_free) text_list found = {0};
    repository_search search = get_search(self);
    TRY(new_repositories_find(&search, &found));
    print_list(
        "warning: these are new, and git obeys them. Read them before you or your editor run git there:",
        &found, NULL);
    return STATUS_OK;
}

// A held file that is shown with stand-ins has no copy for the monitor to compare.
static void list_moved_key_files(file_layout layout, text_list *out) {
    for (size_t i = 0; i < layout.keys->count && !layout.reviewed->count; i++) {
        const key_file *file = &layout.keys->items[i];
        if (file->is_guarded && mounts_find(layout.mounts, file->path)->role == MOUNT_TEXT &&
            file_stamp(file->path) != file->stamp)
            text_list_add(out, slice_of(file->path));
    }
}

// Listing the changes has followed each real path once more, for a run that was not the last to end.
static status tell_of_moved(const file_summary *self) {
    CLEANUP(changes_free) changes held = CHANGES_NONE;
    CLEANUP(text_list_free) text_list moved = {0};
    (void)!changes_load(&self->planned->store, &held); // the offer that follows reports it
    TRY(held_store_take_moved(&self->planned->store, &moved));
    changes_free(&held);
    list_moved_key_files(file_plan_get_layout(self->planned->files), &moved);
    print_list("warning: these changed for real during the run. If that was not your doing, read them before "
               "you use them:",
               &moved, NULL);
    return STATUS_OK;
}

static status offer_changes(const file_summary *self) {
    return changes_offer(self->home, &self->planned->store,
                         file_plan_get_layout(self->planned->files).reviewed->count != 0, self->may_ask);
}

static status tell_of_head(const file_summary *self) {
    CLEANUP(text_list_free) text_list differing = {0};
    const char *project = self->home->project.text;
    file_layout layout = file_plan_get_layout(self->planned->files);
    if (!self->git_stamp || head_check_stamp(project, layout) == self->git_stamp)
        return STATUS_OK;
    if (head_check_run(project, layout, &differing))
        return failure(STATUS_SYSTEM,
                       "cannot compare the held paths with HEAD: %s; look at `git status` before you commit",
                       status_message());
    print_list(
        "warning: your version of each of these differs from HEAD, or from what is staged:", &differing,
        "  `git commit -a` would put yours in the branch, and `git commit` or `restore` would take git's "
        "unread\n");
    return STATUS_OK;
}

// No failure keeps the rest from being told.
void file_summary_finish(file_summary *self, bool may_ask) {
    static status (*const steps[])(const file_summary *) = {tell_of_home, tell_of_repositories, tell_of_moved,
                                                            offer_changes, tell_of_head};
    self->may_ask = may_ask;
    file_summary_pass_notices(self);
    for (size_t i = 0; i < COUNT(steps) && self->planned->files; i++) {
        HELD_SIGNALS before = signals_hold();
        if (steps[i] == offer_changes)
            signals_release(&before);
        if (steps[i](self))
            terminal_notice("%s", status_message());
    }
}

void file_summary_free(file_summary *self) {
    descriptor_close(&self->notices);
    text_list_free(&self->writable);
    text_list_free(&self->guarded);
}
