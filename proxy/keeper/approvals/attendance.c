#include "proxy/keeper/approvals/attendance.h"

#include "control/registry.h"

approval_reply attendance_choose_reply(attendance *self) {
    if (self->never_waits)
        return REPLY_AWAY;
    size_t approvers = subscribers_count_approvers(self->subscribers);
    if (approvers > subscribers_count_people(self->subscribers))
        return REPLY_HELD;
    // An approver takes a moment to find a new proxy, and a command may connect sooner.
    if (!approvers && (self->is_known || !registry_is_attended(self->home)))
        return REPLY_NOBODY;
    return self->is_away ? REPLY_AWAY : REPLY_HELD;
}

static void set_away(attendance *self, bool is_away) {
    if (self->is_away != is_away)
        subscribers_announce(self->subscribers, json_pack("{ss sb}", "type", "away", "away", is_away));
    self->is_away = is_away;
}

// Many clients give up before stile does, and try again. So waits add up, and half of the timeout is enough.
void attendance_note_wait(attendance *self, milliseconds since, milliseconds ask_timeout) {
    milliseconds now = clock_steady();
    self->in_vain += now - (since > self->counted_until ? since : self->counted_until);
    self->counted_until = now;
    if (self->in_vain < ask_timeout / 2)
        return;
    self->is_known = true;
    set_away(self, true);
}

void attendance_note_approver(attendance *self, bool is_person) {
    self->is_known = true;
    if (is_person)
        attendance_note_owner(self);
}

void attendance_note_owner(attendance *self) {
    self->in_vain = 0;
    self->counted_until = clock_steady();
    set_away(self, false);
}
