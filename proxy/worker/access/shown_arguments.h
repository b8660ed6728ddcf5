// The arguments of a request's actions, as a question shows them: cut short, and cleared of secrets.
#pragma once

#include "proxy/filter/guard/guard.h"
#include "proxy/policy/action.h"

void shown_arguments_write(const action_list *actions, const guard *by, buffer *out);
