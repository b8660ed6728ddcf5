// Swaps in the places that are not headers: the path, the query, a form and JSON. Each is decoded, judged as
// a header's value is, and encoded again only if it changed.
#pragma once

#include "proxy/filter/inject/inject_context.h"

// Edits the request's path and query.
MUST_USE status places_edit_url(const inject_context *self);
// Whether a secret pinned to `to` has a place of this kind.
bool places_exist(const credentials *secrets, const authority *to, place_kind kind);
// Whether the request has a body that such a place could be in, and of which kind.
bool places_fit_body(const credentials *secrets, const authority *to, const http_head *request,
                     place_kind *kind);
// Appends the edited text of a PLACE_FORM or PLACE_JSON body to `out`. The caller must check the
// status of `out`.
MUST_USE status places_edit_body(const inject_context *self, place_kind kind, slice body, buffer *out);
