#include "proxy/worker/origin/route.h"

static status ask(route_search *self, access_state *admitted) {
    CLEANUP(buffer_free) buffer fields = {0};
    pack_number(&fields, 8, admitted->record.id);
    pack_slice(&fields, host_view(&admitted->to.host));
    pack_number(&fields, 2, admitted->to.port);
    pack_slice(&fields, buffer_view(&self->lookups));
    TRY(channel_send(admitted->worker->keeper, MESSAGE_WANT_ROUTE, &fields, -1));
    self->asker = admitted;
    self->has_reply = false;
    list_append(&admitted->worker->route_searches, &self->link);
    return STATUS_WAITING;
}

// A PAC file knows only IPv4.
static status look_up(route_search *self, access_state *admitted) {
    address_list found = {0};
    host name;
    if (host_parse(buffer_view(&self->reply), &name) == STATUS_OK) {
        snapshot_known_addresses(admitted->snapshot, &name, &found, &(bool){false});
        if (!found.count &&
            resolver_find(admitted->worker->resolver, &name, admitted->task, &self->lookup) == STATUS_WAITING)
            return STATUS_WAITING;
        found = found.count ? found : self->lookup.addresses;
    }
    size_t first = 0;
    while (first < found.count && !address_is_v4(&found.items[first]))
        first++;
    buffer_printf(&self->lookups, "%s %s\n", buffer_text(&self->reply),
                  first < found.count ? address_format(&found.items[first]).text : "");
    lookup_cancel(&self->lookup);
    self->lookup = (lookup){0};
    self->lookup_count++;
    return ask(self, admitted);
}

status route_find(route_search *self, access_state *admitted, hop_list *out, refusal *why) {
    const upstream *chosen = &access_settings(admitted)->upstream;
    bool applies = upstream_applies(chosen, &admitted->to);
    if (!applies || chosen->kind == UPSTREAM_PROXY) {
        out->items[0].kind = HOP_DIRECT;
        if (applies)
            out->items[0] = chosen->proxy;
        out->count = 1;
        return STATUS_OK;
    }
    if (task_is_overdue(admitted->task))
        return refusal_set(why, REASON_UPSTREAM_FAILED, "the PAC file gave no answer in time");
    if (!self->has_reply)
        return self->asker ? STATUS_WAITING : ask(self, admitted);
    if (self->outcome == PAC_NEEDS_NAME && self->lookup_count < PAC_LOOKUPS_MAX)
        return look_up(self, admitted);
    if (self->outcome == PAC_DONE && hop_list_parse(buffer_view(&self->reply), out) == STATUS_OK)
        return STATUS_OK;
    return refusal_set(why, REASON_UPSTREAM_FAILED, "the PAC file failed: %s",
                       self->outcome == PAC_DONE     ? status_message()
                       : self->outcome == PAC_FAILED ? buffer_text(&self->reply)
                                                     : "it looks up too many names");
}

void route_search_free(route_search *self) {
    list_remove(&self->link);
    lookup_cancel(&self->lookup);
    buffer_free(&self->reply);
    buffer_free(&self->lookups);
}

status route_take_reply(worker *owner, unpacker *fields) {
    uint64_t waiter = unpack_number(fields, 8);
    LIST_EACH (link, &owner->route_searches) {
        route_search *self = CONTAINER_OF(link, route_search, link);
        if (self->asker->record.id != waiter)
            continue;
        list_remove(link);
        self->has_reply = true;
        self->outcome = (pac_outcome)unpack_number(fields, 1);
        buffer_clear(&self->reply);
        buffer_put(&self->reply, unpack_slice(fields));
        task_wake(self->asker->task);
        break;
    }
    return STATUS_OK;
}
