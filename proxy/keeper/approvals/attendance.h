// Whether anyone is there to answer, and so whether a connection should wait for its question.
//
// A person who leaves questions unanswered counts as away until they give a sign. A program that approves is
// never away: it may leave one question open on purpose, and answer the next.
#pragma once

#include "base/os/home.h"
#include "proxy/channel/approval_request.h"
#include "proxy/keeper/shared/subscribers.h"

// Its owner sets the first group of members, and leaves the rest zero.
typedef struct {
    const home *home;
    subscriber_list *subscribers;
    bool never_waits;

    bool is_away;
    bool is_known;              // the approvers that were open at the start have had their chance to attach
    milliseconds in_vain;       // how long connections have waited since the owner's last sign
    milliseconds counted_until; // so that waits which overlap count once
} attendance;

// REPLY_HELD, REPLY_AWAY or REPLY_NOBODY.
approval_reply attendance_choose_reply(attendance *self);
// A connection has stopped waiting, unanswered. Its question has been waited on `since`, by clock_steady.
void attendance_note_wait(attendance *self, milliseconds since, milliseconds ask_timeout);
void attendance_note_approver(attendance *self, bool is_person);
void attendance_note_owner(attendance *self);
