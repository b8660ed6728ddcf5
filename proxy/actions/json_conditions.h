// Tests a JSON body against the `json=` conditions of the rules.
#pragma once

#include "proxy/actions/reading.h"

// Sets the list's `holds` and `fails`. `out->body` is the JSON, or NULL if the request has no body.
MUST_USE status json_conditions_test(slice conditions, action_reading *out);
