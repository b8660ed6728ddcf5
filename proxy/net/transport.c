#include "proxy/net/transport.h"

#include "base/os/file.h"
#include "proxy/net/tls.h"

#include <errno.h>
#include <linux/sockios.h>
#include <openssl/err.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    RECORD = SSL3_RT_MAX_PLAIN_LENGTH,
    RECORD_OVERHEAD = 128,
    PULLS_PER_CALL = 3,   // of a window each
    SEALED_MAX = 4 << 20, // bounds what a peer that never reads can make TLS say in reply
};

status transport_new(int descriptor, task *woken, transport **out) {
    OWNED(transport_free) transport *self = calloc(1, sizeof *self);
    if (!self) {
        close(descriptor);
        return failure_memory();
    }
    self->sealed.ceiling = SEALED_MAX;
    TRY(watch_start(&self->watch, descriptor, woken));
    *out = TAKE(self);
    return STATUS_OK;
}

// Reports a failed read or write of the outer TLS layer as recv or send would. That layer uses
// the socket directly.
static ssize_t outer_failure(transport *self, int result) {
    int error = SSL_get_error(self->outer, result);
    ERR_clear_error();
    errno = error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE ? EAGAIN : ECONNRESET;
    return error == SSL_ERROR_ZERO_RETURN ? 0 : -1;
}

// A BIO callback that limits the outer TLS layer's reads in one call, for the same
// reason as read_socket_in_turn.
static long ration_reads(BIO *bio, int operation, const char *bytes, size_t length, int number, long more,
                         int result,
                         size_t *count) { // NOLINT(readability-non-const-parameter): the type is OpenSSL's
    (void)bytes, (void)length, (void)number, (void)more, (void)count;
    transport *self = (void *)BIO_get_callback_arg(bio);
    if (operation != BIO_CB_READ || ++self->outer_pulls <= PULLS_PER_CALL)
        return result;
    BIO_clear_retry_flags(bio);
    BIO_set_retry_read(bio);
    task_wake(self->watch.task);
    return -1;
}

static ssize_t receive_bytes(transport *self, char *into, size_t room) {
    if (!self->outer)
        return recv(self->watch.descriptor, into, room, 0);
    size_t total = 0;
    self->outer_pulls = 0;
    for (size_t got = 0; total < room; total += got) {
        if (SSL_read_ex(self->outer, into + total, room - total, &got))
            continue;
        ssize_t result = outer_failure(self, 0);
        self->was_reset |= result < 0 && errno != EAGAIN;
        self->watch.ending |= result == 0 || errno != EAGAIN;
        return total ? (ssize_t)total : result;
    }
    return (ssize_t)total;
}

static ssize_t send_bytes(transport *self, slice bytes) {
    if (!self->outer)
        return send(self->watch.descriptor, bytes.data, bytes.length, MSG_NOSIGNAL);
    size_t total = 0;
    for (size_t taken = 0; total < bytes.length; total += taken) {
        if (SSL_write_ex(self->outer, bytes.data + total, bytes.length - total, &taken))
            continue;
        outer_failure(self, 0);
        return total && errno == EAGAIN ? (ssize_t)total : -1;
    }
    return (ssize_t)total;
}

// Gives 0 if there is nothing, for now or for good.
static size_t read_socket(transport *self, char *into, size_t room) {
    if (!self->watch.readable || self->input != INPUT_OPEN)
        return 0;
    ssize_t got = receive_bytes(self, into, room);
    bool was_cut_short = self->outer_pulls > PULLS_PER_CALL;
    if (got > 0) {
        watch_note_read(&self->watch, (size_t)got);
        // A short read has emptied the socket, and asking again would only cost a call.
        self->watch.readable = (size_t)got == room || self->watch.ending || was_cut_short;
        return (size_t)got;
    }
    if (got == 0 && !self->was_reset)
        self->input = self->tls ? INPUT_UNCONFIRMED : INPUT_ENDED;
    else if (got < 0 && errno == EAGAIN)
        self->watch.readable = was_cut_short;
    else
        self->input = INPUT_BROKEN;
    return 0;
}

// Limits the reads in one call. OpenSSL reads on until it has application data, so a stream of tickets or key
// updates would otherwise block the loop.
static size_t read_socket_in_turn(transport *self, char *into, size_t room) {
    if (self->pulls < PULLS_PER_CALL) {
        self->pulls++;
        return read_socket(self, into, room);
    }
    if (self->watch.readable && self->input == INPUT_OPEN)
        task_wake(self->watch.task);
    return 0;
}

static int tls_pull(BIO *bio, char *into, size_t room, size_t *count) {
    transport *self = BIO_get_data(bio);
    slice early = slice_head(buffer_view(&self->early), room);
    bytes_copy(into, room, early);
    *count = early.length ? early.length : read_socket_in_turn(self, into, room);
    buffer_consume(&self->early, early.length);
    buffer_trim(&self->early);
    // The end of input is hidden from OpenSSL, which would take it as fatal and refuse to write to
    // a half-closed peer.
    if (*count)
        BIO_clear_retry_flags(bio);
    else
        BIO_set_retry_read(bio);
    return *count > 0;
}

// Records gather here, so that OpenSSL never blocks on a write and several leave in one call.
static int tls_push(BIO *bio, const char *bytes, size_t length, size_t *count) {
    transport *self = BIO_get_data(bio);
    buffer_put(&self->sealed, (slice){bytes, length});
    *count = length;
    return !self->sealed.failed;
}

static long tls_control(BIO *bio, int command, long number, void *pointer) {
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

static BIO *new_bio(transport *self) {
    static BIO_METHOD *method;
    if (!method && (method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "transport"))) {
        BIO_meth_set_read_ex(method, tls_pull);
        BIO_meth_set_write_ex(method, tls_push);
        BIO_meth_set_ctrl(method, tls_control);
    }
    BIO *bio = method ? BIO_new(method) : NULL;
    if (bio) {
        BIO_set_data(bio, self);
        BIO_set_init(bio, 1);
    }
    return bio;
}

status transport_start_tls(transport *self, SSL *tls) {
    // What was written before TLS began is sent first, and as it is.
    buffer_put(&self->sealed, buffer_view(&self->out));
    buffer_free(&self->out);
    self->early = self->in;
    self->in = (buffer){0};
    self->tls = tls;
    BIO *bio = new_bio(self);
    if (!bio)
        return failure_memory();
    SSL_set_bio(tls, bio, bio);
    return STATUS_OK;
}

status transport_handshake(transport *self) {
    self->pulls = 0;
    status result = tls_handshake(self->tls);
    if (result == STATUS_OK)
        return STATUS_OK; // its last flight waits to leave with the first data
    transport_flush(self);
    return result != STATUS_WAITING || self->input == INPUT_OPEN
               ? result
               : failure(STATUS_SYSTEM, "the connection closed during the handshake");
}

status transport_start_outer(transport *self, SSL *tls) {
    self->outer = tls;
    SSL_set_mode(tls, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    if (!SSL_set_fd(tls, self->watch.descriptor))
        return failure_memory();
    BIO_set_callback_arg(SSL_get_rbio(tls), (char *)self);
    BIO_set_callback_ex(SSL_get_rbio(tls), ration_reads);
    return STATUS_OK;
}

status transport_handshake_outer(transport *self) {
    self->outer_pulls = 0;
    self->watch.readable = true; // it may read ahead
    return tls_handshake(self->outer);
}

// OpenSSL keeps its whole buffer for as long as a byte is left in it. Reading ahead nearly always leaves one.
static size_t read_tls(transport *self, char *into, size_t room, bool reads_ahead) {
    size_t total = 0;
    self->pulls = 0;
    if (SSL_get_read_ahead(self->tls) != reads_ahead)
        SSL_set_read_ahead(self->tls, reads_ahead);
    while (total < room && (self->watch.readable || self->early.data || SSL_has_pending(self->tls))) {
        size_t got = 0;
        if (SSL_read_ex(self->tls, into + total, room - total, &got)) {
            total += got;
            if (reads_ahead)
                continue;
            break;
        }
        int error = SSL_get_error(self->tls, 0);
        if (error != SSL_ERROR_WANT_READ) {
            self->input = error == SSL_ERROR_ZERO_RETURN ? INPUT_ENDED : INPUT_BROKEN;
            ERR_clear_error();
        }
        break;
    }
    return total;
}

static size_t kept_by(const SSL *tls) {
    return tls && SSL_has_pending(tls) ? TRANSPORT_WINDOW : 0;
}

bool transport_receive(transport *self, size_t most) {
    size_t held = buffer_length(&self->in);
    bool pending = self->tls && (self->early.data || SSL_has_pending(self->tls));
    if (self->input != INPUT_OPEN || held >= most || !(self->watch.readable || pending)) {
        buffer_trim(&self->in);
        return false;
    }
    bool is_small = most <= MEMORY_FLOOR;
    size_t room = is_small ? RECORD : most - held;
    char *into = buffer_reserve(&self->in, room);
    if (!into) {
        self->input = INPUT_BROKEN;
        return true;
    }
    size_t got = self->tls ? read_tls(self, into, room, !is_small) : read_socket(self, into, room);
    memory_charge(&self->charged, kept_by(self->tls) + kept_by(self->outer));
    buffer_commit(&self->in, got);
    buffer_trim(&self->in);
    return got || self->input != INPUT_OPEN;
}

// Marks the whole connection as broken when output is lost, since the peer would wait for those
// bytes for ever.
static void lose_output(transport *self) {
    if (self->output_broken)
        return;
    self->output_broken = true;
    self->input = INPUT_BROKEN;
    transport_spoil(self);
    task_wake(self->watch.task);
}

static void seal(transport *self, slice bytes) {
    size_t written = 0;
    if (bytes.length && !self->output_broken &&
        !SSL_write_ex(self->tls, bytes.data, bytes.length, &written)) {
        lose_output(self);
        ERR_clear_error();
    }
}

static void seal_output(transport *self) {
    if (self->out.failed)
        lose_output(self);
    seal(self, buffer_view(&self->out));
    buffer_clear(&self->out);
}

void transport_write(transport *self, slice bytes) {
    size_t held = buffer_length(&self->out), total = held + bytes.length;
    if (self->tls && total >= RECORD) {
        // Only full records are made here. The rest waits for more, or for the flush.
        buffer_reserve(&self->sealed, total + (total / RECORD + 1) * RECORD_OVERHEAD);
        if (held) {
            buffer_put(&self->out, slice_take(&bytes, RECORD - size_min(held, RECORD)));
            seal_output(self);
        }
        seal(self, slice_take(&bytes, bytes.length - bytes.length % RECORD));
    }
    buffer_put(&self->out, bytes);
}

static void send_some(transport *self, buffer *queue) {
    slice bytes = buffer_view(queue);
    if (!bytes.length || !self->watch.writable)
        return;
    size_t failed_before = tls_failed_allocations();
    ssize_t count = send_bytes(self, bytes);
    if (tls_failed_allocations() != failed_before) { // in the outer layer, so the peer knows of no fault
        lose_output(self);
        return;
    }
    if (count < 0 && errno != EAGAIN) {
        self->output_broken = true;
        // The kernel reports a reset once. A later read would see only an orderly end.
        self->was_reset = errno == ECONNRESET;
        return;
    }
    size_t taken = count < 0 ? 0 : (size_t)count;
    self->watch.writable = taken == bytes.length;
    self->sent += taken;
    buffer_consume(queue, taken);
}

bool transport_flush(transport *self) {
    buffer *queue = self->tls ? &self->sealed : &self->out;
    if (self->tls)
        seal_output(self);
    if (queue->failed)
        lose_output(self);
    if (!self->output_broken)
        send_some(self, queue);
    if (self->output_broken)
        buffer_clear(queue);
    buffer_trim(&self->out);
    buffer_trim(&self->sealed);
    if (buffer_length(queue))
        return false;
    if (self->output == OUTPUT_ENDING) {
        if (self->outer && !self->output_broken && SSL_is_init_finished(self->outer) &&
            SSL_shutdown(self->outer) < 0)
            ERR_clear_error();
        if (!self->output_broken)
            shutdown(self->watch.descriptor, SHUT_WR);
        self->output = OUTPUT_ENDED;
    }
    return true;
}

bool transport_has_room(const transport *self) {
    return memory_has_room(buffer_length(&self->out) + buffer_length(&self->sealed));
}

void transport_end_output(transport *self, bool confirm) {
    if (self->output != OUTPUT_OPEN)
        return;
    self->output = OUTPUT_ENDING;
    if (!self->tls || !SSL_is_init_finished(self->tls))
        return;
    seal_output(self);
    if (confirm && !self->output_broken && SSL_shutdown(self->tls) < 0)
        ERR_clear_error();
}

// A FIN acknowledges all that the peer had received by then. A reset proves nothing.
bool transport_closed_before(const transport *self, uint64_t mark) {
    int unacknowledged = 0;
    if (self->sent == mark)
        return true;
    return !self->outer && (self->input == INPUT_ENDED || self->input == INPUT_UNCONFIRMED) &&
           ioctl(self->watch.descriptor, SIOCOUTQ, &unacknowledged) == 0 &&
           (uint64_t)unacknowledged >= self->sent - mark;
}

void transport_spoil(transport *self) {
    (void)setsockopt(self->watch.descriptor, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1},
                     sizeof(struct linger));
}

void transport_free(transport *self) {
    if (!self)
        return;
    // Without this, OpenSSL marks the session of every connection that was simply dropped as not resumable.
    if (self->tls && self->input != INPUT_BROKEN)
        SSL_set_shutdown(self->tls, SSL_SENT_SHUTDOWN);
    SSL_free(self->tls);
    SSL_free(self->outer);
    memory_charge(&self->charged, 0);
    if (self->forwarding)
        explicit_bzero(self->forwarding, strlen(self->forwarding));
    free(self->forwarding);
    watch_stop(&self->watch);
    buffer_free(&self->in);
    buffer_free(&self->out);
    buffer_free(&self->early);
    buffer_free(&self->sealed);
    free(self);
}
