#include "proxy/worker/shared/snapshot.h"

#include "base/pack.h"
#include "vault/secret/kind_source.h"

enum { HOSTS_MAX = 4096 }; // a longer hosts file is a block list, and names past it are left to DNS

typedef struct {
    host name;
    address_list addresses;
} hosts_entry;

DEFINE_OWNED(snapshot, snapshot_release)

static status add_host(table *hosts, const host *name, const ip_address *address) {
    hosts_entry *entry = table_get(hosts, host_view(name));
    if (!entry) {
        entry = calloc(1, sizeof *entry);
        if (entry)
            entry->name = *name;
        if (!entry || table_put(hosts, host_view(&entry->name), entry)) {
            free(entry);
            return failure_memory();
        }
    }
    address_list_add(&entry->addresses, address);
    return STATUS_OK;
}

// As libc does, this passes over what it cannot read.
static status read_hosts(slice text, table *hosts) {
    while (text.length && hosts->count < HOSTS_MAX) {
        slice line = slice_cut(&text, '\n');
        line = slice_cut(&line, '#');
        line = slice_cut(&line, '\r');
        ip_address address;
        if (!address_parse(slice_next_word(&line), &address))
            continue;
        for (slice word = slice_next_word(&line); word.length; word = slice_next_word(&line)) {
            host name;
            if (host_parse(word, &name) == STATUS_OK)
                TRY(add_host(hosts, &name, &address));
        }
    }
    return STATUS_OK;
}

static status read_secrets(slice text, snapshot *self) {
    OWNED(json_decref) json_t *array = NULL;
    TRY(json_parse(text, &array));
    CLEANUP(secret_list_free) secret_list secrets = {0};
    TRY(secret_list_from_json(array, &secrets));
    TRY(credentials_new(&secrets, &self->credentials));
    TRY(oauth_endpoints_list(credentials_secrets(self->credentials), &self->endpoints));
    self->sourced = calloc(json_array_size(array) + 1, sizeof(const secret *));
    for (size_t i = 0; self->sourced && i < json_array_size(array); i++) {
        const secret *each = credentials_named(self->credentials,
                                               json_view(json_object_get(json_array_get(array, i), "name")));
        for (size_t at = 0; each && at < each->pin_count; at++)
            self->pins_repositories |= each->pins[at].repositories != NULL;
        if (each && source_of(each))
            self->sourced[self->sourced_count++] = each;
    }
    return self->sourced ? STATUS_OK : failure_memory();
}

static status make_view(const settings *given, policy_store *policies, snapshot **out) {
    OWNED(snapshot_release) snapshot *self = calloc(1, sizeof *self);
    if (!self)
        return failure_memory();
    self->references = 1;
    TRY(policy_store_hold(policies, given->rules, &self->stored));
    self->policy = self->stored->policy;
    TRY(policy_extend(self->stored->policy, NULL, given->learning));
    TRY(exceptions_unpack(given->exceptions, &self->exceptions));
    TRY(read_secrets(given->secrets, self));
    TRY(guard_new(policy_get_settings(self->policy), given->guarded, self->credentials, &self->guard));
    TRY(read_hosts(given->hosts, &self->hosts));
    *out = TAKE(self);
    return STATUS_OK;
}

static status add_client(snapshot *self, settings theirs, unpacker *fields) {
    known_client *all = reallocarray(self->clients, self->client_count + 1, sizeof *all);
    if (!all)
        return failure_memory();
    self->clients = all;
    known_client *added = &all[self->client_count];
    TRY(client_name_read(unpack_slice(fields), &added->name));
    slice digest = unpack_slice(fields);
    theirs.rules = unpack_slice(fields);
    theirs.secrets = unpack_slice(fields);
    if (fields->failed || digest.length != sizeof added->digest)
        return failure(STATUS_INVALID, "a malformed client");
    bytes_copy(added->digest, sizeof added->digest, digest);
    added->id = unpack_number(&(unpacker){.rest = digest}, sizeof added->id);
    TRY(make_view(&theirs, self->stored->store, &added->view));
    self->client_count++;
    return STATUS_OK;
}

status snapshot_new(const settings *given, policy_store *policies, snapshot **out) {
    OWNED(snapshot_release) snapshot *self = NULL;
    TRY(make_view(given, policies, &self));
    for (unpacker fields = {.rest = given->clients}; fields.rest.length;)
        TRY(add_client(self, *given, &fields));
    policy_store_settle(policies);
    *out = TAKE(self);
    return STATUS_OK;
}

snapshot *snapshot_hold(snapshot *self) {
    self->references++;
    return self;
}

// NOLINTNEXTLINE(misc-no-recursion): a client's view has no clients
void snapshot_release(snapshot *self) {
    if (!self || --self->references)
        return;
    for (size_t i = 0; i < self->client_count; i++)
        snapshot_release(self->clients[i].view);
    free(self->clients);
    guard_free(self->guard);
    stored_policy_release(self->stored);
    if (self->credentials)
        credentials_free(self->credentials);
    size_t cursor = 0;
    for (hosts_entry *entry = NULL; (entry = table_next(&self->hosts, &cursor));)
        free(entry);
    table_free(&self->hosts);
    free(self->sourced);
    oauth_endpoints_free(&self->endpoints);
    exceptions_free(&self->exceptions);
    free(self);
}

void snapshot_known_addresses(const snapshot *self, const host *name, address_list *out, bool *fixed) {
    const ip_address *given = NULL;
    size_t count = name->is_address ? 0 : policy_fixed_addresses(self->policy, name, &given);
    const hosts_entry *entry = table_get(&self->hosts, host_view(name));
    *fixed = count > 0;
    if (name->is_address) {
        address_list_add(out, &name->address);
    } else if (*fixed) {
        for (size_t i = 0; i < count; i++)
            address_list_add(out, &given[i]);
    } else if (host_is_localhost(name)) {
        const ip_address both[] = {address_loopback(true), address_loopback(false)};
        address_list_add(out, &both[0]);
        address_list_add(out, &both[1]);
    } else if (entry) {
        *out = entry->addresses;
    }
}
