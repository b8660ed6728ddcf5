// A repository's `config` is held setting by setting. The command's copy is always the owner's file, with the
// command's own changes on top.
#pragma once

#include "proxy/policy/policy.h"
#include "run/held/held_path.h"

bool held_settings_apply_to(const held_path *self);
// As held_path_follow, under git's own lock. *moved is set only for a setting that could run a program or
// redirect git. STATUS_WAITING if git has the lock.
MUST_USE status held_settings_follow(const held_path *self, bool *moved);
// The same for a command whose git has the lock and has just written the copy. Saves what is harmless in the
// real file.
MUST_USE status held_settings_save(const held_path *self, const policy *rules, bool *moved);
// Finishes a write to the real file that a kill or a crash cut short.
MUST_USE status held_settings_recover(const held_path *self);
