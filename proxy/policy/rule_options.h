// The words of a rule that are not targets: `raw`, `methods=GET` and the like.
#pragma once

#include "proxy/policy/rule.h"

// Whether a word has the form of an option, known or not.
bool rule_option_is_meant(slice word);
bool rule_option_is_known(slice word);
// `self->action` must be set.
MUST_USE status rule_option_apply(rule *self, slice word);
// Appends each option in its one spelling, after a space. `until` comes last.
void rule_options_spell(const rule *self, buffer *out);
