// A request on its way to the origin: stand-ins become values where they are pinned, and nowhere else.
#pragma once

#include "proxy/filter/inject/notes.h"
#include "proxy/filter/refusal.h"
#include "vault/match/credentials.h"

// Edits `request` for sending to `to`. `secure` says that it will go over TLS verified for that name.
// `repositories` are as secret_may_go takes them.
// STATUS_REFUSED fills in `why`. After any failure the request must not be sent.
MUST_USE status outbound_prepare(const credentials *secrets, const authority *to, bool secure,
                                 slice repositories, http_head *request, outbound_notes *notes, refusal *why);
// Appends a request's path as the log may show it: with no query value.
void outbound_describe_path(slice path, buffer *out);
