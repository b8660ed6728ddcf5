// Makes the tries inside a real `stile run`, and watches from outside for what gets through.
#pragma once

#include "base/os/home.h"
#include "cli/doctor/findings.h"

// How the doctor outside hands its targets, as JSON, to the doctor inside.
#define TRIAL_TARGETS "STILE_DOCTOR_TARGETS"

// The run has no terminal on which to ask about the denied host, unless `needs_terminal`. A run that cannot
// start is a finding, not a failure.
MUST_USE status trial_run(const home *where, bool needs_terminal, json_t *findings);
