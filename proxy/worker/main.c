#include "proxy/worker/main.h"

#include "base/names/name_libraries.h"
#include "base/os/file.h"
#include "base/os/process.h"
#include "base/os/sealed_file.h"
#include "base/os/syscall_filter.h"
#include "proxy/filter/redact/coding.h"
#include "proxy/net/peer.h"
#include "proxy/worker/access/access.h"
#include "proxy/worker/access/asking.h"
#include "proxy/worker/access/service_records.h"
#include "proxy/worker/client/listener.h"
#include "proxy/worker/drain.h"
#include "proxy/worker/origin/route.h"
#include "proxy/worker/shared/keeper_channel.h"
#include "proxy/worker/shared/sandbox.h"
#include "proxy/worker/shared/worker.h"
#include "proxy/worker/stages/stage_oauth.h"

#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

enum { CLIENTS_MAX = 32768, DESCRIPTORS_RESERVED = 256 };

// The earlier of two times, where 0 means never.
static milliseconds sooner(milliseconds one, milliseconds other) {
    return one && (!other || one < other) ? one : other;
}

static void review_everything(task *running) {
    worker *self = CONTAINER_OF(running, worker, expiry);
    accesses_mark_stale(self);
    milliseconds now = clock_wall(), next = policy_next_expiry(self->snapshot->policy, now);
    next = sooner(next, exceptions_next_expiry(&self->snapshot->exceptions, now));
    for (size_t i = 0; i < self->snapshot->client_count; i++)
        next = sooner(next, policy_next_expiry(self->snapshot->clients[i].view->policy, now));
    task_clear_deadline(running);
    // Expiry goes by the wall clock, which can jump, as it does when a laptop wakes.
    if (next)
        task_set_deadline(running, next - now < SECONDS(10) ? next - now : SECONDS(10));
}

static status apply_settings(worker *self, message *received) {
    CLEANUP(buffer_free) buffer packed = {0}, reply = {0};
    TRY(sealed_file_read(received->descriptor, &packed));
    settings given;
    TRY(settings_unpack(buffer_view(&packed), &given));
    TRY(resolver_set_servers(self->resolver, given.dns_servers));
    TRY(certificates_trust(&self->certificates, given.trusted));
    TRY(certificates_note_issuer(&self->certificates, given.ca_certificate));
    SSL_CTX_free(TAKE(self->listener_tls));
    if (given.certificate.length)
        TRY(tls_listener_context(given.certificate, &self->listener_tls));
    snapshot *next = NULL;
    TRY(snapshot_new(&given, &self->policies, &next));

    snapshot_release(self->snapshot);
    self->snapshot = next;
    pool_retire(&self->pool);
    scram_cache_clear(&self->scram_cache);
    review_everything(&self->expiry);
    worker_count_clients(self, 0);
    listeners_wake(self);
    buffer_put(&reply, received->fields.rest);
    return channel_send(self->keeper, MESSAGE_APPLIED, &reply, -1);
}

static status take_socket(worker *self, socket_role role, int descriptor) {
    self->reporter.keeps_refusals |= role == SOCKET_FOR_INSIDE;
    if (role == SOCKET_RESOLVER)
        return stub_start(&self->stub, &self->loop, descriptor, service_records_forward);
    if (role != SOCKET_FOR_QUERIES)
        return listener_start(self, role, descriptor);
    self->inside_socket_query = descriptor;
    return STATUS_OK;
}

static void stop(worker *self, int code) {
    accesses_end_all(self);
    reporter_flush(&self->reporter);
    channel_drain(self->keeper);
    sandbox_exit(code);
}

// Exits when OpenSSL is damaged. The keeper then starts another worker.
static void give_up(task *running) {
    (void)fputs("memory ran out while OpenSSL was setting itself up\n", stderr);
    stop(CONTAINER_OF(running, worker, give_up), EXIT_FAILURE);
}

static status on_message(void *context, message *received) {
    worker *self = context;
    switch (received->type) {
    case MESSAGE_SOCKET:
        return take_socket(self, (socket_role)unpack_number(&received->fields, 1),
                           descriptor_take(&received->descriptor));
    case MESSAGE_SETTINGS:
        return apply_settings(self, received);
    case MESSAGE_NEXT_RULES:
        return policy_store_read_ahead(&self->policies, received);
    case MESSAGE_ROOTS:
        return certificates_take_roots(&self->certificates, received->descriptor);
    case MESSAGE_COUNTERS:
        self->access_count = unpack_number(&received->fields, 4) << 32;
        self->slot = unpack_number(&received->fields, 1) % WORKERS_MAX;
        self->has_siblings = unpack_number(&received->fields, 1) > 1;
        return counters_map(received->descriptor, &self->counters);
    case MESSAGE_LEAF:
        return certificates_take_leaf(&self->certificates, &received->fields);
    case MESSAGE_HEALTH:
        self->reporter.log_failed = unpack_number(&received->fields, 1);
        self->guard_is_full = unpack_number(&received->fields, 1);
        return STATUS_OK;
    case MESSAGE_REPLY:
        return asking_take_reply(self, &received->fields);
    case MESSAGE_LOCK:
        return stage_oauth_take_reply(self, &received->fields);
    case MESSAGE_ROUTE:
        return route_take_reply(self, &received->fields);
    case MESSAGE_REFUSAL:
        return reporter_keep_keepers(&self->reporter, &received->fields);
    case MESSAGE_DRAIN:
        drain_begin(self);
        return STATUS_OK;
    case MESSAGE_STOP:
        stop(self, EXIT_SUCCESS);
        return STATUS_OK;
    default:
        return failure(STATUS_INVALID, "an unexpected message from the keeper");
    }
}

// Ends every connection: without the keeper nothing can be logged, and the rules may be stale.
static void on_keeper_gone(void *context, status result) {
    (void)context;
    if (result)
        (void)fprintf(stderr, "%s\n", status_message());
    sandbox_exit(EXIT_FAILURE);
}

// Each client may need a second descriptor, for its origin.
static size_t raise_client_limit(void) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    return size_min((limit.rlim_cur - size_min(DESCRIPTORS_RESERVED, limit.rlim_cur / 2)) / 2, CLIENTS_MAX);
}

static status start(worker *self) {
    // The owner's shell may have left files open, and an inherited descriptor would get round the sandbox.
    closefrom(CHANNEL_DESCRIPTOR + 1);
    TRY(syscall_filter_refuse_rings());
    process_set_name(WORKER_NAME);
    (void)signal(SIGPIPE, SIG_IGN);
    // A service manager signals every process of a unit. The keeper then stops this one in good order.
    (void)signal(SIGTERM, SIG_IGN);
    // Buffers come and go with every request. This keeps them in the heap, and the heap from shrinking each
    // time. The loop gives free pages back.
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    mallopt(M_TRIM_THRESHOLD, 8 << 20);
    self->owner = geteuid();
    self->inside_socket_query = -1;
    self->client_limit = raise_client_limit();

    TRY(loop_init(&self->loop));
    task_init(&self->give_up, &self->loop, give_up);
    TRY(tls_load_library(&self->give_up));
    secret_memory_init();
    TRY(resolver_new(&self->loop, &self->resolver));
    TRY(peer_open_socket_query(&self->socket_query));
    channel_handler handler = {on_message, on_keeper_gone, self, .takes_descriptors = true};
    static keeper_channel to_keeper;
    TRY(keeper_channel_open(&to_keeper, &self->loop, handler));
    self->keeper = &to_keeper.channel;
    memory_queue_init(&self->large_holds, &self->loop);
    policy_store_init(&self->policies, &self->loop, self->keeper);
    task_init(&self->expiry, &self->loop, review_everything);
    TRY(reporter_init(&self->reporter, &self->loop, self->keeper));
    self->certificates.keeper = self->keeper;
    TRY(coding_load_libraries());
    TRY(name_libraries_load());
    return sandbox_enter();
}

int worker_main(void) {
    static worker self;
    if (start(&self) || loop_run(&self.loop))
        (void)fprintf(stderr, "%s\n", status_message());
    return EXIT_FAILURE;
}
