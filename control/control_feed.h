// The events (docs/reference/formats.md) of all of this user's proxies as one stream, with those
// that start later.
//
// Each event gains `session`. Two types are the feed's own: "started", with the proxy's registry entry as
// `proxy`, and "stopped", after which that session's questions are gone.
#pragma once

#include "base/json.h"
#include "base/os/home.h"

typedef struct {
    bool approver, traffic;
    const char *session; // only this proxy; NULL for all
    bool is_program;     // it answers by itself, so it is never away
} feed_options;

typedef struct control_feed control_feed;

// `where` and the session must outlive the feed.
MUST_USE status control_feed_open(const home *where, feed_options options, control_feed **out);
// Readable when control_feed_next may have something.
int control_feed_descriptor(const control_feed *self);
// Never blocks. Call it until it gives STATUS_WAITING.
MUST_USE status control_feed_next(control_feed *self, json_t **event);
// Call it when the owner presses a key. It tells each proxy that took them for away.
void control_feed_note_owner(control_feed *self);
void control_feed_close(control_feed *self);
DEFINE_OWNED(control_feed, control_feed_close)
