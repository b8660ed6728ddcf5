#include "proxy/worker/shared/stub.h"

#include "proxy/channel/inside.h"

enum { NAMES_MAX = 8192, QUERIES_PER_TURN = 64, PACKET_MAX = 1500 };

typedef struct {
    list_link age;
    ip_address address;
    host name;
} entry;

const host *stub_name_at(const stub *self, const ip_address *address) {
    const entry *found = table_get(&self->names, address_bytes(address));
    return found ? &found->name : NULL;
}

static void forget_oldest(stub *self) {
    entry *old = CONTAINER_OF(list_first(&self->by_age), entry, age);
    table_remove(&self->names, address_bytes(&old->address));
    list_remove(&old->age);
    free(old);
}

static status assign(stub *self, const host *name, ip_address *out) {
    entry *found = NULL;
    unsigned attempt = 0;
    do {
        *out = inside_address_of(name, attempt++);
        found = table_get(&self->names, address_bytes(out));
    } while (found && !host_equal(&found->name, name));
    if (!found) {
        if (self->names.count == NAMES_MAX)
            forget_oldest(self);
        found = calloc(1, sizeof *found);
        if (found)
            *found = (entry){.address = *out, .name = *name};
        if (!found || table_put(&self->names, address_bytes(&found->address), found)) {
            free(found);
            return failure_memory();
        }
    }
    list_append(&self->by_age, &found->age);
    return STATUS_OK;
}

static void answer(stub *self, const dns_query *query, buffer *out) {
    ip_address address = address_loopback(true);
    if (!query->has_name || !query->wants_ipv4)
        dns_write_answer(query, query->has_name ? DNS_NO_ERROR : DNS_NO_SUCH_NAME, NULL, out);
    else if (host_is_localhost(&query->name) || assign(self, &query->name, &address) == STATUS_OK)
        dns_write_answer(query, DNS_NO_ERROR, &address, out);
    else
        dns_write_answer(query, DNS_SERVER_FAILURE, NULL, out);
}

// A failure to send is ignored: the client will repeat its query.
void stub_reply(const stub *self, const stub_request *request, const buffer *reply) {
    (void)sendto(self->watch.descriptor, buffer_view(reply).data, buffer_length(reply), 0, &request->from.any,
                 request->from_length);
}

static void serve_queries(task *running) {
    stub *self = CONTAINER_OF(running, stub, task);
    for (int i = 0; i < QUERIES_PER_TURN; i++) {
        char packet[PACKET_MAX];
        stub_request request = {.from_length = sizeof request.from};
        ssize_t length = recvfrom(self->watch.descriptor, packet, sizeof packet, 0, &request.from.any,
                                  &request.from_length);
        if (length < 0)
            return;
        request.packet = (slice){packet, (size_t)length};
        dns_query query;
        if (dns_read_query(request.packet, &query) || self->forward(self, &query, &request))
            continue;
        CLEANUP(buffer_free) buffer reply = {0};
        answer(self, &query, &reply);
        stub_reply(self, &request, &reply);
    }
    task_wake(running);
}

status stub_start(stub *self, loop *owner, int descriptor, stub_forwarder *forward) {
    self->forward = forward;
    task_init(&self->task, owner, serve_queries);
    return watch_start(&self->watch, descriptor, &self->task);
}
