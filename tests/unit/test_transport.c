#include "base/os/file.h"
#include "proxy/net/tls.h"
#include "proxy/net/transport.h"
#include "tests/unit/check.h"

#include <sys/socket.h>

enum { FLOOD = 4 * TRANSPORT_WINDOW };

static X509 *sign_own(EVP_PKEY *key) {
    X509 *made = X509_new();
    assert_true(X509_gmtime_adj(X509_getm_notBefore(made), 0) &&
                X509_gmtime_adj(X509_getm_notAfter(made), 60) && X509_set_pubkey(made, key) &&
                X509_sign(made, key, EVP_sha256()));
    return made;
}

// The peer writes to memory, so that the socket gets a few large sends and has room for them all.
static void deliver(SSL *peer, int socket) {
    char *bytes = NULL;
    long length = BIO_get_mem_data(SSL_get_wbio(peer), &bytes);
    assert_int_equal(send(socket, bytes, (size_t)length, 0), length);
    assert_int_equal(BIO_reset(SSL_get_wbio(peer)), 1);
}

static void shake_hands(transport *wire, SSL *peer, int socket) {
    SSL *own = wire->tls ? wire->tls : wire->outer;
    for (int flight = 0; flight < 4 && !SSL_is_init_finished(own); flight++) {
        SSL_do_handshake(peer);
        deliver(peer, socket);
        wire->watch.readable = wire->watch.writable = true;
        status result = wire->tls ? transport_handshake(wire) : transport_handshake_outer(wire);
        assert_true(result == STATUS_OK || result == STATUS_WAITING);
    }
    assert_true(SSL_is_init_finished(own));
}

// A transport that has finished its handshake, and the client at the other end of its socket.
typedef struct {
    task owner;
    transport *wire;
    SSL *peer;
    int socket;
} connection;

static void connection_open(connection *self, loop *events, status (*start)(transport *, SSL *)) {
    int ends[2];
    assert_ok(loop_init(events));
    task_init(&self->owner, events, NULL);
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    int socket = self->socket = ends[1];
    assert_int_equal(setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &(int){FLOOD}, sizeof(int)), 0);

    CLEANUP(tls_roles_free) tls_roles roles = {0};
    assert_ok(tls_roles_prepare(&roles));
    X509 *leaf = sign_own(roles.leaf_key);
    SSL *tls = NULL;
    assert_ok(tls_for_client(&roles, leaf, &tls));
    X509_free(leaf);
    assert_ok(transport_new(ends[0], &self->owner, &self->wire));
    assert_ok(start(self->wire, tls));

    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    SSL *peer = self->peer = SSL_new(context);
    SSL_CTX_free(context);
    SSL_set_bio(peer, BIO_new_socket(socket, BIO_NOCLOSE), BIO_new(BIO_s_mem()));
    SSL_set_connect_state(peer);
    shake_hands(self->wire, peer, socket);
}

static void connection_close(connection *self) {
    task_cancel(&self->owner);
    transport_free(self->wire);
    SSL_free(self->peer);
    descriptor_close(&self->socket);
}

static void check_key_updates(loop *events, status (*start)(transport *, SSL *)) {
    CLEANUP(connection_close) connection both = {0};
    connection_open(&both, events, start);
    transport *wire = both.wire;
    SSL *peer = both.peer;
    while (BIO_pending(SSL_get_wbio(peer)) < FLOOD)
        assert_true(SSL_key_update(peer, SSL_KEY_UPDATE_NOT_REQUESTED) && SSL_do_handshake(peer) == 1);
    assert_int_equal(SSL_write(peer, "data", 4), 4);
    deliver(peer, both.socket);
    wire->watch.readable = true;

    assert_false(transport_receive(wire, TRANSPORT_WINDOW));
    assert_true(list_is_linked(&both.owner.ready));
    assert_true(transport_receive(wire, TRANSPORT_WINDOW));
    assert_slice(buffer_view(&wire->in), "data");
}

TEST(a_stream_of_key_updates_gives_others_a_turn) {
    static loop events;
    check_key_updates(&events, transport_start_tls);
}

TEST(so_does_one_in_the_outer_layer) {
    static loop events;
    check_key_updates(&events, transport_start_outer);
}

// The kernel reports a reset once. If the read that meets it also brings data, the next sees only an end.
TEST(a_reset_behind_data_in_the_outer_layer_is_no_orderly_end) {
    static loop events;
    CLEANUP(connection_close) connection both = {0};
    connection_open(&both, &events, transport_start_outer);
    transport *wire = both.wire;
    SSL_set_options(wire->outer, SSL_OP_IGNORE_UNEXPECTED_EOF); // as for a parent proxy and a listener
    assert_int_equal(SSL_write(both.peer, "data", 4), 4);
    deliver(both.peer, both.socket);
    transport_write(wire, SLICE("unread, so that the close is a reset"));
    assert_true(transport_flush(wire));
    descriptor_close(&both.socket);

    while (wire->input == INPUT_OPEN)
        assert_true(transport_receive(wire, TRANSPORT_WINDOW));
    assert_slice(buffer_view(&wire->in), "data");
    assert_int_equal(wire->input, INPUT_BROKEN);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stream_of_key_updates_gives_others_a_turn),
        cmocka_unit_test(so_does_one_in_the_outer_layer),
        cmocka_unit_test(a_reset_behind_data_in_the_outer_layer_is_no_orderly_end)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
