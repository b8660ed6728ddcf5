// Finds values in JSON as it was written, so that one can be replaced and no other byte changed. A parser
// that builds a tree would lose the spacing, the spelling of numbers and repeated keys.
#pragma once

#include "base/buffer.h"

// Whether it is one JSON value, at any depth. A byte order mark and bare words such as NaN are let through.
MUST_USE status json_text_check(slice text);

// `token` is a string with its quotes, a bare word, "{" or "[". Set `*enter` to be shown what
// a bracket holds.
typedef status json_text_visitor(void *context, slice pointer, slice token, bool *enter);
// Shows each value, in order, with its RFC 6901 pointer. `text` must have passed json_text_check.
MUST_USE status json_text_walk(slice text, json_text_visitor *visit, void *context);

// Appends what a string token stands for; or its bytes, if it has an escape that stands for nothing.
void json_text_unquote(slice token, buffer *out);
// Appends a string token.
void json_text_quote(slice text, buffer *out);
