// Does for the command what a mount would make fail: making, removing or replacing a held path itself.
#pragma once

#include "proxy/policy/policy.h"
#include "run/monitor/call.h"
#include "run/monitor/held_mounts.h"

// Whether a call that removes this name could concern a held path.
bool held_calls_know_name(const held_mounts *held, const char *name);
// Answers the call, or gives STATUS_WAITING if it is to go on. After any other failure it has not been
// answered.
MUST_USE status held_calls_answer(const held_mounts *held, const policy *rules, const stopped_call *call,
                                  const call_place *destination);
