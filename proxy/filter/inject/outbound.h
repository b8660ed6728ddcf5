// A request on its way to the origin: stand-ins become values where they are pinned, and nowhere else.
#pragma once

#include "proxy/filter/refusal.h"
#include "vault/match/credentials.h"

// What was done, for the audit log and the owner. Each lists names, with commas between. {0} is empty.
typedef struct {
    buffer used;    // secrets whose values the request now carries
    buffer found;   // secrets whose values the agent itself had put in it
    buffer guarded; // files and patterns whose guard it met
} outbound_notes;

// Edits `request` for sending to `to`. `secure` says that it will go over TLS verified for that name.
// STATUS_REFUSED fills in `why`. After any failure the request must not be sent.
MUST_USE status outbound_prepare(const credentials *secrets, const authority *to, bool secure,
                                 http_head *request, outbound_notes *notes, refusal *why);
// Appends a request's path as the log may show it: with no query value.
void outbound_describe_path(slice path, buffer *out);
// Adds a name to one of the lists, unless it is there.
void outbound_note(buffer *names, const char *name);
void outbound_notes_free(outbound_notes *self);
