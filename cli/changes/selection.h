// The held changes that a command line names: those to held paths, and those of runs under review.
#pragma once

#include "base/os/home.h"
#include "cli/changes/names.h"
#include "cli/changes/undoing.h"
#include "run/held/changes.h"
#include "run/review/review_changes.h"

// Start from SELECTION_NONE.
typedef struct {
    const home *home;
    const char *by; // for the log: command or page
    project_store store;
    int lock;
    reversal recovery; // of what was cut short
    changes held;      // only those that are chosen
    review review;
    review_changes reviewed; // all, each with whether it is chosen
    bool is_in_use;          // a run under review is open
    text_list named;         // the real paths that chose them
    uint64_t stamp;          // changes when any change does, chosen or not
} selection;

#define SELECTION_NONE                                                                                       \
    ((selection){.by = "command",                                                                            \
                 .store = PROJECT_STORE_NONE,                                                                \
                 .lock = -1,                                                                                 \
                 .held = CHANGES_NONE,                                                                       \
                 .review = REVIEW_NONE})

// Locks the project's store, and first finishes or reverses what was cut short. STATUS_NOT_FOUND if it has no
// store. Never wait for the owner until it is closed.
//
// A command can take any right to its files away, so from here on this process may be in a user namespace.
MUST_USE status selection_lock(const home *where, selection *out);
// The same, with all changes if `paths` is empty, and else those at or under one. It ends with NULL. A path
// with none is an error.
MUST_USE status selection_open(const home *where, char *const *paths, selection *out);
// With those to held paths alone.
MUST_USE status selection_open_held(const home *where, selection *out);
// Finds the review's changes again, none of them chosen, and removes a review that has none left.
MUST_USE status selection_reload(selection *self);
// STATUS_REFUSED if a run is open that what is chosen cannot be changed under.
MUST_USE status selection_check_unused(const selection *self);
// Whether it is a change that is chosen, and has no obstacle.
bool selection_takes(const review_change *item);
void selection_name_all(const selection *chosen, logged_names *out);
// Whether anything of the review's is chosen.
bool selection_has_reviewed(const selection *self);
void selection_close(selection *self);
