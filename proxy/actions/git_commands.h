// The list of refs with which a push begins (gitprotocol-pack(5), "Reference Update Request").
#pragma once

#include "proxy/actions/reading.h"

// Whether `start` holds all of the list, or enough to show that it is malformed. *length starts at 0 and is
// kept from call to call. It ends as the length of the list.
bool git_commands_are_whole(slice start, size_t *length);
// Adds an action for each ref, like `model` in all else, and notes how the client wants its report.
MUST_USE status git_commands_read(slice body, request_action model, action_reading *out);
// Whether git would take it as a ref's whole name (git-check-ref-format(1)).
bool git_is_ref_name(slice text);
// Whether setting a ref to this object id may be a push, or may be a deletion. What is no id may be either.
bool git_id_may_mean(slice id, git_verb verb);
// Appends one pkt-line. `text` is at most 65,516 bytes.
void git_put_packet(slice text, buffer *out);
