// The socket pair between the keeper and the worker or a signer, and every message that may cross it.
#pragma once

#include "base/list.h"
#include "base/pack.h"
#include "proxy/channel/inside.h"

#include <poll.h>

#define WORKER_NAME "stile-worker" // the program runs as the worker when started under this name

enum {
    CHANNEL_DESCRIPTOR = 3, // in the worker
    MESSAGE_MAX = 64 << 10,
};

// A message is one byte of type, then fields laid out as by base/pack.h.
typedef enum {
    // From the keeper. Only these carry a descriptor.
    MESSAGE_SOCKET,   // socket_role(1) (inside.h); the socket
    MESSAGE_SETTINGS, // generation(8); a sealed file of settings (settings.h)
    MESSAGE_ROOTS,    // a sealed file of the system's root certificates, as PEM
    MESSAGE_COUNTERS, // the worker's serial(4), its slot(1), slot count(1); the counters (counters.h)
    MESSAGE_LEAF,     // name, DER certificate or nothing
    MESSAGE_HEALTH,   // the log cannot be written(1), the guard is over a limit(1)
    MESSAGE_REPLY,    // waiter(8), approval_reply(1), question id
    MESSAGE_LOCK,     // exchange(8), lock_reply(1) (refresh_lock.h)
    MESSAGE_ROUTE,    // waiter(8), pac_outcome(1), text (pac_job.h)
    MESSAGE_DRAIN,
    MESSAGE_STOP,
    // From the worker. The keeper checks each as hostile.
    MESSAGE_APPLIED, // generation(8)
    MESSAGE_WANT_ROOTS,
    MESSAGE_WANT_VALUE, // name; the reply is new settings
    MESSAGE_WANT_LEAF,  // name, port(2), DER public key
    MESSAGE_ASK,        // an approval request (approval_request.h)
    MESSAGE_WITHDRAW,   // waiter(8)
    MESSAGE_TRAFFIC,    // records (traffic.h)
    MESSAGE_WANT_LOCK,  // exchange(8), login, lock_purpose(1)
    MESSAGE_UNLOCK,     // exchange(8), access token, refresh token, lifetime(4), answer
    MESSAGE_WANT_ROUTE, // waiter(8), name, port(2), the names looked up so far (pac_job.h)
    MESSAGE_DRAINED,
    MESSAGE_STALLED,  // name, is an upload(1), bytes held back(4)
    MESSAGE_SSH_HOST, // name, port(2): a tunnel has begun under a rule with `ssh`
    // From the keeper.
    MESSAGE_REFUSAL, // a record of its own (traffic.h), for the command of `stile run` to list
    // Between a signer and the keeper, which checks the first as hostile.
    MESSAGE_SSH_REQUEST, // a request (ssh_request.h)
    MESSAGE_SSH_REPLY,   // the reply for the signer's client
    // From the keeper, and a worker's reply. The settings that follow are still what puts the rules in force.
    MESSAGE_NEXT_RULES,      // generation(8); a sealed file of the policies in those settings, each as by
                             // pack_slice
    MESSAGE_NEXT_RULES_READ, // generation(8)
    MESSAGE_TYPES,
} message_type;

typedef struct {
    message_type type;
    unpacker fields;
    int descriptor; // -1 if none. It is closed after the handler, unless the handler takes it.
} message;

typedef struct {
    // A failure ends the channel.
    status (*on_message)(void *context, message *received);
    // No more will come: `result` is STATUS_OK if the other side simply closed. Called once.
    void (*on_end)(void *context, status result);
    void *context;
    bool takes_descriptors;
} channel_handler;

// Each process's event loop makes one, and sets the first three members.
typedef struct channel {
    int socket; // non-blocking
    channel_handler handler;
    // Asks that channel_run also be called while the socket has room, or no longer.
    status (*wait_for_room)(struct channel *self, bool waits);
    list queue;
    size_t backlog;
    bool waits_for_room, ended;
    // What channel_serve_ahead has left for the loop.
    buffer postponed; // messages, each as by pack_slice
    bool is_at_end;   // the other side has closed
    bool has_failed;
    char cause[128];
} channel;

// Call while the socket has input, until the channel has ended.
void channel_run(channel *self);
// Queues a message if it cannot be sent at once. `fields` may be NULL. `descriptor` is -1, or is copied.
MUST_USE status channel_send(channel *self, message_type type, const buffer *fields, int descriptor);
// MESSAGE_SOCKET.
MUST_USE status channel_send_socket(channel *to, socket_role role, int descriptor);
// For a process that is too busy to return to its loop, on a channel that takes no descriptors. Handles a few
// of the messages that have come, if `can_go_ahead`. The others, and the channel's end, are kept for the
// loop, in their order. Safe inside a handler.
void channel_serve_ahead(channel *self, bool (*can_go_ahead)(message_type));
// What to poll for before the next such call. False if no more can be served until the loop has run.
bool channel_watch_ahead(const channel *self, struct pollfd *out);
// How many bytes are queued.
size_t channel_backlog(const channel *self);
// Blocks until the queue is sent or the other side is gone.
void channel_drain(channel *self);
// Drops the queue, and closes the socket. Safe inside a handler.
void channel_end(channel *self);
