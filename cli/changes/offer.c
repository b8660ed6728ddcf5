#include "cli/changes/offer.h"

#include "base/os/child.h"
#include "base/os/prompt.h"
#include "base/os/terminal.h"
#include "cli/changes/applying.h"
#include "cli/changes/dialogue.h"
#include "cli/changes/showing.h"
#include "run/undo/journal.h"

#include <stdio.h>
#include <unistd.h>

enum { LISTED_MAX = 12, REVIEWED_LISTED_MAX = 40, SHOWN_SIZE_MAX = 16 << 10 };

// Nobody reads more than that at a prompt.
static bool are_few(const changes *held) {
    off_t bytes = 0;
    for (size_t i = 0; i < held->count; i++) {
        tree_path copy = held_path_at(held->items[i].held, VERSION_COPY, held->items[i].within);
        struct stat about;
        tree_path_examine(&copy, &about);
        bytes += about.st_size;
    }
    return held->count <= LISTED_MAX && bytes <= SHOWN_SIZE_MAX;
}

// Another run may have made more changes during the question. Those were not shown, so they are not applied.
static status apply_shown(const home *where, const text_list *shown) {
    CLEANUP(selection_close) selection chosen = SELECTION_NONE;
    CLEANUP(outcome_free) outcome result = {0};
    TRY(selection_open_held(where, &chosen));
    size_t kept = 0;
    for (size_t i = 0; i < chosen.held.count; i++)
        if (text_list_has(shown, chosen.held.items[i].path))
            chosen.held.items[kept++] = chosen.held.items[i];
    chosen.held.count = kept;
    TRY(applying_apply(&chosen, false, &result));
    terminal_notice("applied %zu of %zu", result.done, shown->count);
    return STATUS_OK;
}

static bool has_any_held(const project_store *store) {
    tree_path held = tree_path_format(store->folder, "/held");
    return !tree_path_is_empty(&held);
}

status changes_offer(const home *where, const project_store *store, bool reviews, bool may_ask) {
    CLEANUP(selection_close) selection chosen = SELECTION_NONE;
    CLEANUP(buffer_free) buffer text = {0};
    CLEANUP(text_list_free) text_list shown = {0};
    if (!reviews && !has_any_held(store))
        return STATUS_OK;
    TRY(reviews ? selection_open(where, (char *[]){NULL}, &chosen) : selection_open_held(where, &chosen));
    bool has_reviewed = selection_has_reviewed(&chosen);
    if (!chosen.held.count && !has_reviewed)
        return STATUS_OK;
    bool can_ask = may_ask && isatty(STDIN_FILENO) && isatty(STDERR_FILENO) && !chosen.is_in_use,
         shows_all = can_ask && !has_reviewed && are_few(&chosen.held);
    TRY(shows_all ? showing_diff(&chosen, &text)
                  : showing_list(&chosen, has_reviewed ? REVIEWED_LISTED_MAX : LISTED_MAX, &text));
    for (size_t i = 0; i < chosen.held.count && shows_all; i++)
        text_list_add(&shown, slice_of(chosen.held.items[i].path));
    selection_close(&chosen);
    terminal_notice("these changes are held, and your own tools do not see them yet:");
    (void)fputs(buffer_text(&text), stderr);
    if (can_ask && has_reviewed)
        return dialogue_hold(where, STDERR_FILENO, chosen.stamp, &(size_t){0});
    if (shows_all && prompt_agrees("Apply them? [y/N] "))
        return apply_shown(where, &shown);
    dialogue_tell_kept();
    return STATUS_OK;
}

typedef struct {
    const home *home;
    bool reviews;
} start;

// In a child, since it may enter a user namespace.
static status settle(const void *context, buffer *unused) {
    (void)unused;
    const start *asked = context;
    CLEANUP(selection_close) selection chosen = SELECTION_NONE;
    TRY(selection_lock(asked->home, &chosen));
    TRY(asked->reviews ? selection_reload(&chosen) : STATUS_OK);
    if (chosen.review.files >= 0 && (!asked->reviews || chosen.reviewed.count))
        terminal_notice(asked->reviews ? "going on from the changes that are held"
                                       : "changes from a run under review are waiting, and this run does not "
                                         "see them; see `stile changes`");
    return STATUS_OK;
}

status changes_prepare(const home *where, bool reviews) {
    CLEANUP(project_store_close) project_store store = PROJECT_STORE_NONE;
    CLEANUP(review_close) review held = REVIEW_NONE;
    CLEANUP(buffer_free) buffer nothing = {0};
    if (project_store_open(where, false, &store) ||
        (review_open(&store, where->project.text, &held) == STATUS_NOT_FOUND &&
         !journal_exists(&store, where->project.text)))
        return STATUS_OK;
    status result = child_ask(settle, &(start){where, reviews}, &nothing);
    return result == STATUS_WAITING
               ? failure(STATUS_SYSTEM, "the process that tidies the held changes was killed")
               : result;
}
