// The benchmark's client: repeats one HTTPS request through a proxy on loopback, and checks every response.
// Prints one JSON object. Any wrong byte or failed connection ends the run with status 1.
#include "base/buffer.h"
#include "base/names/address.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static const char usage[] =
    "usage: load keep|fresh|hold CONNECTIONS SECONDS PROXY CONNECT-REQUEST NAME ROOTS REQUEST BODY-FILE\n"
    "            [UPLOAD-FILE]\n"
    "  keep   repeats the request on each connection\n"
    "  fresh  makes a new connection, with a full handshake, for each request\n"
    "  hold   makes one request on each connection, then keeps them idle until standard input ends\n"
    "  An empty CONNECT-REQUEST starts TLS at once";

enum { AT_ONCE = 32, SAMPLES_MAX = 1 << 22, GRACE_SECONDS = 60, MICROSECONDS = 1000000 };

typedef enum { AWAIT_CONNECTION, AWAIT_TUNNEL, AWAIT_HANDSHAKE, AWAIT_HEAD, AWAIT_BODY, IDLE } phase;

typedef struct {
    int socket;
    SSL *tls;
    phase phase;
    buffer head;
    slice expected; // the rest of the body
    uint64_t began;
} client;

typedef struct {
    bool fresh, hold;
    endpoint proxy;
    slice connect_request, request, upload, body;
    const char *name;
    SSL_CTX *context;
    int poller;
    client *clients;
    uint64_t count, opened, busy, deadline, completed;
    uint64_t *latencies;
} load;

static void require(bool condition, const char *complaint) {
    if (condition)
        return;
    (void)fprintf(stderr, "load: %s\n", complaint);
    ERR_print_errors_fp(stderr);
    exit(1);
}

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * MICROSECONDS + (uint64_t)time.tv_nsec / 1000;
}

static void watch(const load *self, client *each, int operation, uint32_t events) {
    struct epoll_event event = {.events = events, .data.ptr = each};
    require(epoll_ctl(self->poller, operation, each->socket, &event) == 0, "cannot watch a socket");
}

static void dial(load *self, client *each) {
    socket_address address;
    socklen_t length = endpoint_to_socket(&self->proxy, &address);
    const struct sockaddr *generic = (const void *)&address;
    *each = (client){.began = now(), .socket = socket(generic->sa_family, SOCK_STREAM | SOCK_NONBLOCK, 0)};
    require(each->socket >= 0, "cannot make a socket");
    setsockopt(each->socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    require(connect(each->socket, generic, length) == 0 || errno == EINPROGRESS, "cannot connect");
    watch(self, each, EPOLL_CTL_ADD, EPOLLOUT);
    self->busy++;
}

static void hang_up(client *each) {
    SSL_shutdown(each->tls);
    SSL_free(each->tls);
    close(each->socket);
}

static void send_request(const load *self, client *each) {
    int length = (int)self->request.length;
    require(SSL_write(each->tls, self->request.data, length) == length, "cannot send the request");
    for (int result = 0; self->upload.length && result <= 0;) {
        result = SSL_write(each->tls, self->upload.data, (int)self->upload.length);
        require(result > 0 || (SSL_get_error(each->tls, result) == SSL_ERROR_WANT_WRITE &&
                               poll(&(struct pollfd){.fd = each->socket, .events = POLLOUT}, 1, -1) > 0),
                "cannot upload");
    }
    each->phase = AWAIT_HEAD;
    each->expected = self->body;
}

static void complete_request(load *self, client *each) {
    uint64_t time = now();
    self->latencies[self->completed++ % SAMPLES_MAX] = time - each->began;
    each->began = time;
    each->phase = IDLE;
    self->busy--;
    if (self->hold) {
        if (self->opened < self->count)
            dial(self, &self->clients[self->opened++]);
    } else if (time >= self->deadline) {
        hang_up(each);
    } else if (self->fresh) {
        hang_up(each);
        dial(self, each);
    } else {
        send_request(self, each);
        self->busy++;
    }
}

// Takes the part of `*bytes` that belongs to a head. True once the head is whole.
static bool take_head(client *each, slice *bytes) {
    while (bytes->length) {
        buffer_put(&each->head, slice_take(bytes, 1));
        if (slice_ends_with(buffer_view(&each->head), SLICE("\r\n\r\n"))) {
            require(
                slice_starts_with(slice_after(buffer_view(&each->head), strlen("HTTP/1.1")), SLICE(" 200 ")),
                buffer_text(&each->head));
            buffer_free(&each->head);
            return true;
        }
    }
    return false;
}

static bool wants_more(const client *each, int result) {
    require(result > 0 || SSL_get_error(each->tls, result) == SSL_ERROR_WANT_READ, "a TLS connection failed");
    return result <= 0;
}

static void read_response(load *self, client *each) {
    char space[16 << 10];
    while (each->phase == AWAIT_HEAD || each->expected.length) {
        int count = SSL_read(each->tls, space, sizeof space);
        if (wants_more(each, count))
            return;
        slice bytes = slice_bytes(space, (size_t)count);
        if (each->phase == AWAIT_HEAD && take_head(each, &bytes))
            each->phase = AWAIT_BODY;
        require(slice_skip(&each->expected, bytes), "a response has the wrong body");
    }
    complete_request(self, each);
}

static void shake_hands(const load *self, client *each) {
    if (!each->tls) {
        each->tls = SSL_new(self->context);
        require(each->tls && SSL_set_fd(each->tls, each->socket) && SSL_set1_host(each->tls, self->name) &&
                    SSL_set_tlsext_host_name(each->tls, self->name),
                "cannot start TLS");
        each->phase = AWAIT_HANDSHAKE;
    }
    if (!wants_more(each, SSL_connect(each->tls)))
        send_request(self, each);
}

static void request_tunnel(const load *self, client *each) {
    slice request = self->connect_request;
    require(write(each->socket, request.data, request.length) == (ssize_t)request.length,
            "cannot send CONNECT");
    each->phase = AWAIT_TUNNEL;
}

static void read_tunnel_answer(const load *self, client *each) {
    char space[1024];
    ssize_t count = read(each->socket, space, sizeof space);
    require(count > 0, "CONNECT got no answer");
    slice bytes = slice_bytes(space, (size_t)count);
    if (take_head(each, &bytes))
        shake_hands(self, each);
}

static void advance(load *self, client *each) {
    switch (each->phase) {
    case AWAIT_CONNECTION:
        watch(self, each, EPOLL_CTL_MOD, EPOLLIN);
        (self->connect_request.length ? request_tunnel : shake_hands)(self, each);
        break;
    case AWAIT_TUNNEL:
        read_tunnel_answer(self, each);
        break;
    case AWAIT_HANDSHAKE:
        shake_hands(self, each);
        break;
    case AWAIT_HEAD:
    case AWAIT_BODY:
        read_response(self, each);
        break;
    case IDLE:
        require(false, "an idle connection was closed");
    }
}

static void run(load *self) {
    while (self->opened < (self->hold ? size_min(self->count, AT_ONCE) : self->count))
        dial(self, &self->clients[self->opened++]);
    while (self->busy) {
        struct epoll_event events[AT_ONCE];
        int ready = epoll_wait(self->poller, events, AT_ONCE, -1);
        for (int i = 0; i < ready; i++)
            advance(self, events[i].data.ptr);
    }
}

static int compare_numbers(const void *a, const void *b) {
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

static void report(load *self, uint64_t elapsed) {
    size_t samples = size_min(self->completed, SAMPLES_MAX);
    qsort(self->latencies, samples, sizeof *self->latencies, compare_numbers);
    printf("{\"requests\": %" PRIu64 ", \"elapsed_us\": %" PRIu64 ", \"p50_us\": %" PRIu64
           ", \"p99_us\": %" PRIu64 "}\n",
           self->completed, elapsed, self->latencies[samples / 2], self->latencies[samples * 99 / 100]);
    require(fflush(stdout) == 0, "cannot print the result");
}

static slice map_file(const char *path) {
    int file = open(path, O_RDONLY);
    off_t size = lseek(file, 0, SEEK_END);
    void *bytes = mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, file, 0);
    require(bytes != MAP_FAILED, "cannot read the body file");
    close(file);
    return slice_bytes(bytes, (size_t)size);
}

static SSL_CTX *make_context(const char *roots) {
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    require(context && SSL_CTX_load_verify_file(context, roots), "cannot load the roots");
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    return context;
}

int main(int count, char **words) {
    static load self;
    uint64_t seconds = 0;
    require((count == 10 || count == 11) && slice_list_has(SLICE("keep,fresh,hold"), slice_of(words[1])),
            usage);
    require(slice_to_number(slice_of(words[2]), 100000, &self.count) && self.count > 0, usage);
    require(slice_to_number(slice_of(words[3]), 600, &seconds), usage);
    require(endpoint_parse(slice_of(words[4]), &self.proxy) == STATUS_OK, usage);
    require(address_is_loopback(&self.proxy.address), "the proxy must be on loopback");
    self.fresh = slice_is(slice_of(words[1]), "fresh");
    self.hold = slice_is(slice_of(words[1]), "hold");
    self.connect_request = slice_of(words[5]);
    self.name = words[6];
    self.context = make_context(words[7]);
    self.request = slice_of(words[8]);
    self.body = map_file(words[9]);
    self.upload = words[10] ? map_file(words[10]) : SLICE("");
    self.poller = epoll_create1(0);
    self.clients = calloc(self.count, sizeof *self.clients);
    self.latencies = calloc(SAMPLES_MAX, sizeof *self.latencies);
    require(self.clients && self.latencies, "out of memory");
    (void)signal(SIGPIPE, SIG_IGN);
    alarm((unsigned)seconds + GRACE_SECONDS);

    uint64_t began = now();
    self.deadline = began + seconds * MICROSECONDS;
    run(&self);
    report(&self, now() - began);
    if (self.hold) {
        while (getchar() != EOF)
            continue;
        require(epoll_wait(self.poller, &(struct epoll_event){0}, 1, 0) == 0,
                "an idle connection was closed");
    }
    return 0;
}
