#include "proxy/net/resolver.h"

#include "base/library.h"
#include "base/table.h"

// Debian 12's c-ares lacks the functions that replace the deprecated ones.
#define CARES_NO_DEPRECATED
#include <ares.h>
#include <arpa/nameser.h>

// clang-format off
#define DNS_FUNCTIONS(X) \
    X(ares_cancel) X(ares_init_options) X(ares_parse_a_reply) X(ares_parse_aaaa_reply) \
    X(ares_process_fd) X(ares_query) X(ares_set_servers_ports_csv) X(ares_strerror)
// clang-format on
static LIBRARY_TABLE(dns_functions, DNS_FUNCTIONS) dns;

enum {
    NAMES_MAX = 4096,
    TTL_MAX = 3600,         // seconds
    FAILURE_KEPT = 1000,    // so that a client's retries do not each become a query
    OTHER_FAMILY_WAIT = 50, // RFC 8305, 3
    QUERY_TIMEOUT = 1000,   // doubled for each try
    // From 1.32, c-ares starts from as little as 250 ms with a server that has been quick.
    QUERY_TRIES = ARES_VERSION >= 0x012000 ? 5 : 3,
    TIMEOUT_CHECK = 100,
};

typedef struct {
    list_link age;
    resolver *resolver;
    task task; // hands the answer to those who wait
    list waiting;
    host name;
    int queries; // that c-ares has not answered; until then this must not be freed
    milliseconds expires;
    const char *error;
    address_list addresses;
} entry;

typedef struct {
    list_link link;
    resolver *resolver;
    task task;
    watch watch; // c-ares closes the descriptor
} server_socket;

struct resolver {
    task task; // lets c-ares notice its time-outs
    ares_channel channel;
    char *servers;
    list sockets;
    table names;
    list by_age;
    size_t queries;
};

void address_list_add(address_list *self, const ip_address *address) {
    if (self->count < ADDRESSES_MAX)
        self->items[self->count++] = *address;
}

// c-ares may close the socket, which frees `self`.
static void serve_socket(task *running) {
    server_socket *self = CONTAINER_OF(running, server_socket, task);
    watch seen = self->watch;
    self->watch.readable = self->watch.writable = self->watch.ending = false;
    dns.ares_process_fd(self->resolver->channel, seen.readable ? seen.descriptor : ARES_SOCKET_BAD,
                        seen.writable ? seen.descriptor : ARES_SOCKET_BAD);
}

static server_socket *find_socket(resolver *self, ares_socket_t socket) {
    LIST_EACH (link, &self->sockets)
        if (CONTAINER_OF(link, server_socket, link)->watch.descriptor == socket)
            return CONTAINER_OF(link, server_socket, link);
    return NULL;
}

static status watch_socket(resolver *self, ares_socket_t socket, bool writes) {
    server_socket *watched = find_socket(self, socket);
    if (!watched) {
        if (!(watched = calloc(1, sizeof *watched)))
            return failure_memory();
        watched->resolver = self;
        task_init(&watched->task, self->task.loop, serve_socket);
        list_append(&self->sockets, &watched->link);
        TRY(watch_start(&watched->watch, socket, &watched->task));
    }
    return watch_level(&watched->watch, writes);
}

// The queries on a socket that cannot be watched time out.
static void on_socket_state(void *context, ares_socket_t socket, int readable, int writable) {
    bool is_watched = (readable || writable) && watch_socket(context, socket, writable) == STATUS_OK;
    server_socket *unwatched = is_watched ? NULL : find_socket(context, socket);
    if (!unwatched)
        return;
    watch_release(&unwatched->watch);
    task_cancel(&unwatched->task);
    list_remove(&unwatched->link);
    free(unwatched);
}

static void check_timeouts(task *running) {
    resolver *self = CONTAINER_OF(running, resolver, task);
    dns.ares_process_fd(self->channel, ARES_SOCKET_BAD, ARES_SOCKET_BAD);
    if (self->queries)
        task_set_deadline(running, TIMEOUT_CHECK);
}

status resolver_new(loop *owner, resolver **out) {
    TRY(LIBRARY_LOAD(dns, DNS_LIBRARY, DNS_FUNCTIONS));
    resolver *self = calloc(1, sizeof *self);
    if (!self)
        return failure_memory();
    task_init(&self->task, owner, check_timeouts);
    struct ares_options options = {.flags = ARES_FLAG_NOSEARCH | ARES_FLAG_NOALIASES,
                                   .timeout = QUERY_TIMEOUT,
                                   .tries = QUERY_TRIES,
                                   .sock_state_cb = on_socket_state,
                                   .sock_state_cb_data = self};
    int result =
        dns.ares_init_options(&self->channel, &options,
                              ARES_OPT_FLAGS | ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES | ARES_OPT_SOCK_STATE_CB);
    if (result != ARES_SUCCESS) {
        free(self);
        return failure(STATUS_SYSTEM, "cannot start the resolver: %s", dns.ares_strerror(result));
    }
    *out = self;
    return STATUS_OK;
}

status resolver_set_servers(resolver *self, slice servers) {
    if (self->servers && slice_is(servers, self->servers))
        return STATUS_OK;
    OWNED(free) char *copy = text_copy(servers);
    if (!copy)
        return failure_memory();
    dns.ares_cancel(self->channel); // c-ares changes no servers while it has queries out
    int result = dns.ares_set_servers_ports_csv(self->channel, copy);
    if (result != ARES_SUCCESS)
        return failure(STATUS_SYSTEM, "cannot use the DNS servers %s: %s", copy, dns.ares_strerror(result));
    LIST_EACH (link, &self->by_age)
        CONTAINER_OF(link, entry, age)->expires = 0;
    free(self->servers);
    self->servers = TAKE(copy);
    return STATUS_OK;
}

static void answer(const entry *self, lookup *wait) {
    list_remove(&wait->link);
    wait->done = true;
    wait->addresses = self->addresses;
    wait->error = self->error;
}

static void answer_all(task *running) {
    entry *self = CONTAINER_OF(running, entry, task);
    task_clear_deadline(running);
    LIST_EACH (link, &self->waiting) {
        lookup *wait = CONTAINER_OF(link, lookup, link);
        answer(self, wait);
        task_wake(wait->task);
    }
}

static void add_address(entry *self, slice bytes, int ttl) {
    ip_address address = address_from_bytes(bytes);
    address_list_add(&self->addresses, &address);
    milliseconds expires = loop_now(self->task.loop) + SECONDS(ttl < 0 ? 0 : ttl);
    if (expires < self->expires)
        self->expires = expires;
}

static void finish_query(entry *self, int result) {
    if (result != ARES_SUCCESS && (!self->error || result != ARES_ENODATA))
        self->error = dns.ares_strerror(result);
    self->resolver->queries--;
    if (--self->queries) {
        if (self->addresses.count)
            task_set_deadline(&self->task, OTHER_FAMILY_WAIT);
        return;
    }
    if (!self->addresses.count)
        self->expires = loop_now(self->task.loop) + FAILURE_KEPT;
    task_wake(&self->task);
}

static void on_v4_reply(void *context, int result, int timeouts, unsigned char *reply, int length) {
    (void)timeouts;
    struct ares_addrttl records[ADDRESSES_MAX / 2];
    int count = COUNT(records);
    if (result == ARES_SUCCESS)
        result = dns.ares_parse_a_reply(reply, length, NULL, records, &count);
    for (int i = 0; result == ARES_SUCCESS && i < count; i++)
        add_address(context, slice_bytes(&records[i].ipaddr, 4), records[i].ttl);
    finish_query(context, result);
}

static void on_v6_reply(void *context, int result, int timeouts, unsigned char *reply, int length) {
    (void)timeouts;
    struct ares_addr6ttl records[ADDRESSES_MAX / 2];
    int count = COUNT(records);
    if (result == ARES_SUCCESS)
        result = dns.ares_parse_aaaa_reply(reply, length, NULL, records, &count);
    for (int i = 0; result == ARES_SUCCESS && i < count; i++)
        add_address(context, slice_bytes(&records[i].ip6addr, 16), records[i].ttl);
    finish_query(context, result);
}

static void count_queries(resolver *self, size_t added) {
    if (!self->queries)
        task_set_deadline(&self->task, TIMEOUT_CHECK);
    self->queries += added;
}

static void on_records(void *context, int result, int timeouts, unsigned char *reply, int length) {
    (void)timeouts;
    record_query *query = context;
    query->resolver->queries--;
    query->done(query->context, slice_bytes(reply, result == ARES_SUCCESS ? (size_t)length : 0));
}

void resolver_ask(record_query *query, const host *name, uint16_t type) {
    count_queries(query->resolver, 1);
    dns.ares_query(query->resolver->channel, name->text, ns_c_in, type, on_records, query);
}

static void send_queries(entry *self) {
    resolver *owner = self->resolver;
    task_cancel(&self->task); // an answer to the last queries that is still due would now be empty
    self->addresses.count = 0;
    self->error = NULL;
    self->expires = loop_now(self->task.loop) + SECONDS(TTL_MAX);
    self->queries = 2;
    count_queries(owner, 2);
    dns.ares_query(owner->channel, self->name.text, ns_c_in, ns_t_a, on_v4_reply, self);
    dns.ares_query(owner->channel, self->name.text, ns_c_in, ns_t_aaaa, on_v6_reply, self);
}

static bool is_busy(const entry *self) {
    return self->queries || !list_is_empty(&self->waiting);
}

static status forget_oldest(resolver *self) {
    LIST_EACH (link, &self->by_age) {
        entry *old = CONTAINER_OF(link, entry, age);
        if (is_busy(old))
            continue;
        table_remove(&self->names, host_view(&old->name));
        list_remove(link);
        task_cancel(&old->task);
        free(old);
        return STATUS_OK;
    }
    return failure(STATUS_TOO_LARGE, "more than %d names are being looked up", NAMES_MAX);
}

static status find_entry(resolver *self, const host *name, entry **out) {
    *out = table_get(&self->names, host_view(name));
    if (*out)
        return STATUS_OK;
    if (self->names.count == NAMES_MAX)
        TRY(forget_oldest(self));
    entry *made = calloc(1, sizeof *made);
    if (made)
        made->name = *name;
    if (!made || table_put(&self->names, host_view(&made->name), made)) {
        free(made);
        return failure_memory();
    }
    made->resolver = self;
    task_init(&made->task, self->task.loop, answer_all);
    *out = made;
    return STATUS_OK;
}

static status join(resolver *self, const host *name, task *woken, lookup *wait) {
    entry *known = NULL;
    TRY(find_entry(self, name, &known));
    list_append(&self->by_age, &known->age);
    bool fresh = loop_now(woken->loop) < known->expires;
    if (!is_busy(known) && fresh) {
        answer(known, wait);
        return STATUS_OK;
    }
    if (!is_busy(known))
        send_queries(known);
    else if (known->addresses.count && !known->task.deadline)
        task_wake(&known->task); // one family has answered, and the wait for the other is over
    wait->task = woken;
    list_append(&known->waiting, &wait->link);
    return STATUS_OK;
}

status resolver_find(resolver *self, const host *name, task *woken, lookup *wait) {
    if (!wait->done && !list_is_linked(&wait->link))
        TRY(join(self, name, woken, wait));
    if (!wait->done)
        return STATUS_WAITING;
    if (!wait->addresses.count)
        return failure(STATUS_NOT_FOUND, "%s", wait->error ? wait->error : "it has no address");
    return STATUS_OK;
}

void lookup_cancel(lookup *self) {
    list_remove(&self->link);
}
