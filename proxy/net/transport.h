// One connection's bytes, with or without TLS. Its buffers exist only while bytes are in flight.
#pragma once

#include "proxy/net/loop.h"
#include "proxy/net/memory.h"

#include <openssl/ssl.h>

enum { TRANSPORT_WINDOW = MEMORY_PORTION }; // the most that is read at once

typedef enum {
    INPUT_OPEN,
    INPUT_ENDED,       // in good order
    INPUT_UNCONFIRMED, // TCP ended without TLS saying so, as careless servers do and as an attacker could
    INPUT_BROKEN,      // reset, or bad TLS
} input_state;

typedef struct {
    watch watch;
    SSL *tls;
    SSL *outer; // TLS with a proxy, around all else
    // For plain HTTP through a parent proxy: the header fields that the parent needs, which may be
    // "". Otherwise NULL.
    char *forwarding;
    buffer in;  // received, for the owner to consume
    buffer out; // to be sent; the owner may append to it
    input_state input;
    bool output_broken; // the peer is gone, and what is written is dropped
    enum { OUTPUT_OPEN, OUTPUT_ENDING, OUTPUT_ENDED } output;
    uint64_t sent; // bytes given to the kernel

    bool was_reset;
    uint8_t pulls, outer_pulls; // reads that each layer of TLS has made in this call
    buffer early;               // TLS records that were read before TLS began
    buffer sealed;              // TLS records that the kernel has not taken yet
    size_t charged;             // for the buffers in which OpenSSL keeps what it has read
} transport;

// Takes the descriptor, even if it fails. Whoever takes over the transport later sets `watch.task`.
MUST_USE status transport_new(int descriptor, task *woken, transport **out);
// Takes `tls`, even if it fails. What is in `in` becomes its first input.
MUST_USE status transport_start_tls(transport *self, SSL *tls);
// STATUS_WAITING until the handshake is done.
MUST_USE status transport_handshake(transport *self);

// The same two steps for the outer layer. Call them before any byte has passed.
MUST_USE status transport_start_outer(transport *self, SSL *tls);
MUST_USE status transport_handshake_outer(transport *self);

// Reads until `in` holds `most` bytes or nothing more is there. True if bytes came or the input ended. If it
// stops sooner, to give others a turn, it wakes `watch.task`. If `most` is MEMORY_FLOOR or less, it reads one
// record's worth, and leaves all that follows with the kernel.
bool transport_receive(transport *self, size_t most);
// Like appending to `out`, with one copy fewer.
void transport_write(transport *self, slice bytes);
// Sends what the kernel will take. True if nothing is left.
bool transport_flush(transport *self);
bool transport_has_room(const transport *self);
// Ends the output once all of it is sent. Without `confirm`, TLS sends no close_notify.
void transport_end_output(transport *self, bool confirm);
// Whether the peer had closed before it got anything sent after `mark`, an earlier value of `sent`.
bool transport_closed_before(const transport *self, uint64_t mark);
// Makes the coming close a reset, which no peer takes for the end of a body.
void transport_spoil(transport *self);
// Takes NULL.
void transport_free(transport *self);
DEFINE_OWNED(transport, transport_free)
