#include "cli/changes/undoing.h"

#include "base/os/terminal.h"
#include "cli/changes/names.h"
#include "run/git/git_undo.h"
#include "run/review/review_changes.h"

status undoing_reverse(const home *where, journal *last, const char *by, reversal *out) {
    CLEANUP(logged_names_free) logged_names names = {.home = where};
    CLEANUP(text_list_free) text_list repositories = {0};
    TRY(git_undo_guard(last, where->project.text));
    for (const journal_step *step = last->steps; step < last->steps + last->count; step++)
        if (step->role != GIT_WATCHED && !step->obstacle && !step->is_left &&
            journal_step_is_untouched(last, step))
            logged_names_add(&names, step->path, step->role > GIT_OBEYED ? step->repository : NULL);
    logged_names_record(&names, "changes_undone", by);
    TRY(journal_reverse(last));
    *out = (reversal){.has_run = true, .done = names.count};
    for (const journal_step *step = last->steps; step < last->steps + last->count; step++) {
        const char *named = step->role > GIT_OBEYED ? step->repository : step->path;
        if (!step->obstacle || (step->role && text_list_has(&repositories, step->repository)))
            continue;
        if (step->role > GIT_OBEYED)
            text_list_add(&repositories, slice_of(named));
        terminal_notice("%s was not put back: %s", name_in_project(where, named), step->obstacle);
        out->left++;
    }
    return STATUS_OK;
}

status undoing_recover(const home *where, const project_store *store, reversal *out) {
    CLEANUP(journal_free) journal unfinished = {0};
    status found = journal_open_unfinished(store, where->project.text, &unfinished);
    if (found)
        return found == STATUS_NOT_FOUND ? STATUS_OK : found;
    terminal_notice(strcmp(unfinished.state, "undoing") == 0
                        ? "finishing an undo that was cut short"
                        : "taking back an apply that was cut short; its changes are still held");
    return undoing_reverse(where, &unfinished, "recovery", out);
}
