// Gives a hosted tool that can fetch any URL a list of the hosts that the rules allow.
#pragma once

#include "proxy/model/model_reader.h"
#include "proxy/policy/exceptions.h"

// What one request's tools have come to. A batch repeats one tool many times. {0} at first.
typedef struct {
    buffer tool, narrowed; // the latest
    unsigned count;        // of tools that differed
} model_narrower;

// For a finding that is not a URL, which the rules and the answers judge as `given`. Sets `*is_settled` if
// that verdict does not apply: nothing limits hosted tools, or this one has been narrowed in `reader`.
MUST_USE status model_narrow(model_narrower *self, const policy *rules, const decision *given,
                             const model_finding *found, model_reader *reader, bool *is_settled);
void model_narrower_free(model_narrower *self);
