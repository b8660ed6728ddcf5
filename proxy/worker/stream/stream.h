// One request and its response, on either side of the proxy and in either version of HTTP.
//
// Its user pulls events from it, and only while the other side has room, so nothing piles up in between. The
// stream wakes its user whenever it may have more to give or room to take, and lives until it is released.
#pragma once

#include "proxy/filter/refusal.h"
#include "proxy/net/loop.h"

typedef struct {
    enum { EVENT_HEAD, EVENT_DATA, EVENT_END } kind;
    http_head *head;  // a response's head, or at the end its trailers; the user may edit it
    slice data;       // never empty
    bool unconfirmed; // the body ended with its connection, and TLS did not vouch for that
} stream_event;

typedef enum {
    PEER_PRESENT,
    PEER_HUNG_UP, // it will send no more, and may or may not be listening
    PEER_GONE,
} peer_state;

typedef struct stream stream;

typedef struct {
    // The next event, which stays until it is consumed; the end stays for good. STATUS_WAITING if there is
    // none yet. STATUS_REFUSED, with `why`, if the message broke off.
    status (*peek)(stream *self, stream_event *out, refusal *why);
    // Drops the head, or `count` bytes of the data. What is dropped may be freed at once.
    void (*consume)(stream *self, size_t count);
    // Whether the peer is still there. It may read, which invalidates the data that was last peeked.
    peer_state (*peer)(stream *self);

    // Whether the peer has closed its side, even with bytes of its message still unread.
    bool (*is_closing)(const stream *self);

    bool (*has_room)(const stream *self);
    status (*send_head)(stream *self, const http_head *head);
    void (*send_data)(stream *self, slice data);
    // `trailers` may be NULL. Call it after every final head, with a body or not.
    void (*send_end)(stream *self, const http_head *trailers, bool unconfirmed);
    // Passes on a client's half-close. False if this version of HTTP has no way to.
    bool (*hang_up)(stream *self);

    // If what was sent had not ended, the peer sees it break off.
    void (*release)(stream *self);
} stream_methods;

struct stream {
    const stream_methods *methods;
    task *user;       // NULL once released
    bool multiplexed; // its connection carries others at the same time
    bool reused;      // its connection carried an earlier request

    // After a failure, what is known of the origin:
    bool unprocessed;    // it did not take the request
    bool unanswered;     // its connection ended before any byte of the response
    bool requires_http1; // it will not serve the request in HTTP/2
};
