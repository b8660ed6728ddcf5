// Which of a command's changes to git's settings are saved without asking. None of them runs a program, or
// sends the owner's pushes or fetches anywhere that they did not go before.
#pragma once

#include "proxy/policy/policy.h"
#include "reader/git_settings.h"

typedef struct {
    const policy *rules;
    const git_settings *before, *after;
    const git_settings *retired; // tracking that was removed, which may come back only as it was
} settings_change;

// `item` is of `after`, or of `before` if its key was removed.
bool settings_change_is_harmless(const settings_change *self, const git_setting *item);
// Whether a setting of a new repository is one that git writes as it makes one, and that runs nothing.
bool git_setting_is_inert(const git_setting *self);
