#include "proxy/worker/access/service_records.h"

enum { FORWARDED_MAX = 64, DNS_PORT = 53 };

static const char *const prefixes[] = {
    "_mongodb._tcp.",   "_ldap._tcp.",       "_ldaps._tcp.",  "_kerberos._tcp.",    "_kerberos._udp.",
    "_http._tcp.",      "_https._tcp.",      "_grpc_config.", "_etcd-client._tcp.", "_etcd-client-ssl._tcp.",
    "_couchbase._tcp.", "_couchbases._tcp.", "_imaps._tcp.",  "_submission._tcp.",  "_xmpp-client._tcp.",
    "_sip._tcp.",       "_sips._tcp.",
};

typedef struct {
    record_query query;
    stub *stub;
    stub_request request;
    char packet[];
} forwarded;

static const rule *find_rule(const snapshot *latest, slice name) {
    size_t cursor = 0;
    for (const rule *each = NULL; (each = policy_next_allowed_name(latest->policy, &cursor));) {
        authority to;
        if (slice_equal(each->target.name, name) && !rule_has_expired(each, clock_wall()) &&
            judge_example_of(&each->target, &to) &&
            judge_request(latest->policy, &(judge_query){.to = &to, .now = clock_wall()}).verdict ==
                VERDICT_ALLOW)
            return each;
    }
    return NULL;
}

static void report(worker *owner, const dns_query *query, slice name, const rule *by) {
    char source[512], path[HOST_MAX + 2];
    text_format(source, sizeof source, "%s:%u", by->source, by->line);
    text_format(path, sizeof path, "/%s", query->name.text);
    reporter_add(&owner->reporter,
                 &(traffic){.kind = TRAFFIC_REQUEST,
                            .allowed = true,
                            .quiet = by->quiet,
                            .id = ++owner->access_count,
                            .started = clock_wall(),
                            .client = SLICE(CLIENT_LOCAL),
                            .host = name,
                            .port = DNS_PORT,
                            .reason = SLICE("allowed"),
                            .rule = slice_of(by->text),
                            .source = slice_of(source),
                            .method = query->type == DNS_TYPE_SRV ? SLICE("SRV") : SLICE("TXT"),
                            .path = slice_of(path)});
}

static void pass_reply(void *context, slice given) {
    forwarded *self = context;
    dns_query query;
    CLEANUP(buffer_free) buffer reply = {0};
    if (dns_read_query(self->request.packet, &query) == STATUS_OK) {
        dns_pass_answer(&query, given, &reply);
        stub_reply(self->stub, &self->request, &reply);
    }
    self->stub->forwarded--;
    free(self);
}

bool service_records_forward(stub *self, const dns_query *query, const stub_request *request) {
    worker *owner = CONTAINER_OF(self, worker, stub);
    if (!query->has_name || (query->type != DNS_TYPE_SRV && query->type != DNS_TYPE_TXT) ||
        !owner->snapshot || self->forwarded == FORWARDED_MAX || !reporter_is_sound(&owner->reporter))
        return false;
    slice name = host_view(&query->name);
    for (size_t i = 0; i < COUNT(prefixes) && !slice_skip(&name, slice_of(prefixes[i])); i++)
        continue;
    const rule *by = find_rule(owner->snapshot, name);
    forwarded *made = by ? malloc(sizeof *made + request->packet.length) : NULL;
    if (!made)
        return false;
    *made = (forwarded){{owner->resolver, pass_reply, made}, self, *request};
    bytes_copy(made->packet, request->packet.length, request->packet);
    made->request.packet.data = made->packet;
    self->forwarded++;
    report(owner, query, name, by);
    resolver_ask(&made->query, &query->name, query->type);
    return true;
}
