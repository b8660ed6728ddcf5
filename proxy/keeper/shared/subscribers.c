#include "proxy/keeper/shared/subscribers.h"

#include "audit/audit_format.h"

#include <poll.h>

enum { TRAFFIC_BACKLOG = 1 << 20 };

static subscriber *subscriber_at(list_link *link) {
    return CONTAINER_OF(link, subscriber, link);
}

void subscriber_put(subscriber *self, json_t *event) {
    self->is_gone |= json_write(event, &self->events) != STATUS_OK;
    buffer_put_byte(&self->events, '\n');
    json_decref(event);
    self->wake(self);
}

void subscribers_announce(subscriber_list *self, json_t *event) {
    LIST_EACH (link, &self->items)
        subscriber_put(subscriber_at(link), json_incref(event));
    json_decref(event);
}

void subscribers_announce_traffic(subscriber_list *self, const char *session, const traffic *record) {
    LIST_EACH (link, &self->items) {
        subscriber *each = subscriber_at(link);
        if (!each->wants_traffic || buffer_length(&each->events) > TRAFFIC_BACKLOG)
            continue;
        buffer_put_text(&each->events, "{\"type\":\"traffic\",\"record\":{\"time\":\"");
        clock_format_time(clock_wall(), true, &each->events);
        buffer_printf(&each->events, "\",\"session\":\"%s\",\"event\":\"%s\"", session,
                      audit_traffic_event(record));
        audit_put_traffic(record, &each->events);
        buffer_put_text(&each->events, "}}\n");
        each->wake(each);
    }
}

// libmicrohttpd does not watch a suspended connection, so this checks whether each subscriber has hung up.
void subscribers_tend(subscriber_list *self) {
    LIST_EACH (link, &self->items) {
        subscriber *each = subscriber_at(link);
        each->is_gone |= each->events.failed || poll(&(struct pollfd){.fd = each->socket}, 1, 0) > 0;
        if (each->is_gone)
            each->wake(each);
    }
}

size_t subscribers_count_approvers(subscriber_list *self) {
    subscribers_tend(self);
    size_t count = 0;
    LIST_EACH (link, &self->items)
        count += subscriber_at(link)->is_approver && !subscriber_at(link)->is_gone;
    return count;
}

size_t subscribers_count_people(const subscriber_list *self) {
    size_t count = 0;
    LIST_EACH (link, &self->items)
        count += subscriber_at(link)->is_person && !subscriber_at(link)->is_gone;
    return count;
}
