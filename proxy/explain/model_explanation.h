// The verdict on what a request would have a model's API do, as the proxy would reach it.
#pragma once

#include "proxy/actions/reading.h"

// Makes `*result` the strictest verdict on any of it, and then appends the cause.
MUST_USE status model_explanation_judge(const policy *rules, const exception_list *answers,
                                        const action_source *request, rule_decision *result, buffer *cause);
