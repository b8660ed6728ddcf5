// Remembers what the owner was last shown of each held file, so that nothing else is applied.
#pragma once

#include "run/held/held_path.h"

typedef enum { SHOWN_BY_NAME, SHOWN_IN_FULL } showing;

// Why a change is not applied.
#define OBSTACLE_CONFLICT                                                                                    \
    "you have changed it too; take what you want from `stile changes diff`, and then discard it"
#define SEE_IT_AGAIN "; see `stile changes diff`, and apply it again"
#define OBSTACLE_UNSHOWN "it has not been shown to you yet" SEE_IT_AGAIN
#define OBSTACLE_CHANGED "the command has changed it since it was last shown" SEE_IT_AGAIN

typedef struct {
    slice title; // its kind
    slice bytes;
} shown_file;

// Once its contents have been shown, to show its name again does not count.
MUST_USE status shown_record(const held_path *held, const char *within, showing how, shown_file file);
// STATUS_REFUSED unless this is what was recorded.
MUST_USE status shown_check(const held_path *held, const char *within, shown_file file);
// For a file of settings that has taken in the owner's own changes, which need no showing.
MUST_USE status shown_follow(const held_path *held, slice before, slice after);
// For one in which the owner has changed the same setting as the command: it must be shown in full again.
MUST_USE status shown_outdate(const held_path *held);
MUST_USE status shown_forget(const held_path *held, const char *within);
