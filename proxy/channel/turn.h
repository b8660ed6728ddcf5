// The turn at a token endpoint, which one exchange has at a time among all running proxies.
#pragma once

enum { TURN_SECONDS = 60 }; // how long an exchange may wait for it, and then how long it may keep it

typedef enum {
    TURN_TO_REFRESH, // with a refresh token or client credentials
    TURN_TO_LOG_IN,
    TURN_TO_CATCH_UP, // only to have the latest tokens, so it ends as it is given
    TURN_PURPOSES,
} turn_purpose;

// The keeper's reply to a wish for the turn, or to tokens. The latest settings come before TURN_DONE.
typedef enum { TURN_PENDING, TURN_DONE, TURN_BUSY, TURN_FAILED } turn_reply;
