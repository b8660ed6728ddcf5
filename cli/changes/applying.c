#include "cli/changes/applying.h"

#include "base/os/terminal.h"
#include "cli/changes/names.h"
#include "cli/changes/obstacles.h"
#include "cli/changes/showing.h"
#include "cli/changes/steps.h"
#include "cli/changes/undoing.h"
#include "run/files/file_plan.h"

void outcome_free(outcome *self) {
    buffer_free(&self->listing);
}

static void report(const selection *chosen, const change *item, outcome *out) {
    terminal_notice("%s was not applied: %s", name_in_project(chosen->home, item->path), status_message());
    out->failed++;
}

// The widest plan, so that only the owner's lines and stile's own needs keep a path out of it.
static status leave_out_obstacles(selection *chosen, outcome *out) {
    CLEANUP(rule_files_free) rule_files rules = {0};
    OWNED(file_plan_free) file_plan *files = NULL;
    TRY(rule_files_load(chosen->home, &rules));
    TRY(file_plan_new(&(file_plan_options){chosen->home, &rules, .all_files = true, .has_monitor = true,
                                           .command = (char *[]){NULL}},
                      &files));
    const mounts *table = file_plan_get_layout(files).mounts;
    TRY(obstacles_find(chosen, table, &out->failed));
    size_t kept = 0;
    for (size_t i = 0; i < chosen->held.count; i++) {
        const change *each = &chosen->held.items[i];
        const review_change *rival = review_changes_get(&chosen->reviewed, each->path);
        status result = mount_get_view(mounts_find(table, each->path)) == VIEW_HIDDEN
                            ? failure(STATUS_REFUSED, "the rules now keep it hidden; discard the change")
                        : rival && selection_takes(rival)
                            ? failure(STATUS_REFUSED, "a run under review has changed it too")
                            : change_check(each);
        if (result)
            report(chosen, each, out);
        else
            chosen->held.items[kept++] = *each;
    }
    chosen->held.count = kept;
    return STATUS_OK;
}

// Removals go first, so that a folder can take a file's place.
static void apply_held(const selection *chosen, outcome *out) {
    for (int removes = 1; removes >= 0; removes--) {
        for (size_t i = 0; i < chosen->held.count; i++) {
            const change *each = &chosen->held.items[i];
            if ((each->kind == CHANGE_REMOVED) != removes)
                continue;
            if (change_apply(each)) {
                report(chosen, each, out);
                continue;
            }
            showing_put_heading(chosen, &(row){each->path, ROW_OBEYED, each->kind, .held = each},
                                &out->listing);
            out->done++;
        }
    }
}

static status take_back(const selection *chosen, journal *record) {
    char cause[STATUS_MESSAGE_MAX];
    text_format(cause, sizeof cause, "%s", status_message());
    reversal undone = {0};
    if (strcmp(record->state, "draft") == 0 ? journal_remove(record)
                                            : undoing_reverse(chosen->home, record, "recovery", &undone))
        return failure(STATUS_SYSTEM, "%s; and then: %s", cause, status_message());
    return failure(STATUS_SYSTEM, "%s. The apply was taken back, and the changes are still held", cause);
}

static status list_reviewed(selection *chosen, outcome *out) {
    CLEANUP(rows_free) rows all = {0};
    TRY(rows_make(chosen, true, &all));
    for (size_t i = 0; i < all.count; i++) {
        if (all.items[i].held || all.items[i].is_blocked)
            continue;
        showing_put_heading(chosen, &all.items[i], &out->listing);
    }
    return STATUS_OK;
}

// What is under review stays in the store until the journal is committed, and is then found to be no change.
// A held path is replaced only after that, since a run that is open follows it at once.
status applying_apply(selection *chosen, bool keeps_nothing, outcome *out) {
    CLEANUP(logged_names_free) logged_names names = {.home = chosen->home};
    CLEANUP(journal_free) journal record = {0};
    TRY(selection_check_unused(chosen));
    TRY(leave_out_obstacles(chosen, out));
    selection_name_all(chosen, &names);
    if (!names.count)
        return STATUS_OK;
    if (!keeps_nothing && steps_measure(chosen) >> 30 >= UNDO_GIB_MAX)
        return failure(STATUS_TOO_LARGE,
                       "this would replace over %d GiB, which is more than is kept for an undo; apply less "
                       "at a time, or "
                       "use `stile changes apply --no-undo`",
                       UNDO_GIB_MAX);
    TRY(list_reviewed(chosen, out));
    TRY(journal_begin(&chosen->store, chosen->home->project.text, &record));
    size_t reviewed = 0;
    if (steps_add(chosen, &record, &reviewed) || journal_start(&record))
        return take_back(chosen, &record);
    logged_names_record(&names, "changes_applied", chosen->by);
    if (steps_take(chosen, &record, reviewed) || journal_commit(&record))
        return take_back(chosen, &record);
    out->done = names.count - chosen->held.count;
    apply_held(chosen, out);
    if (keeps_nothing ? journal_remove(&record) : steps_correct(chosen, &record, reviewed))
        terminal_notice("warning: %s", status_message());
    return reviewed ? selection_reload(chosen) : STATUS_OK;
}
