// The refresh lock at a token endpoint, which one exchange has at a time among all running proxies.
#pragma once

enum { LOCK_SECONDS = 60 }; // how long an exchange may wait for it, and then how long it may keep it

typedef enum {
    LOCK_TO_REFRESH, // with a refresh token or client credentials
    LOCK_TO_LOG_IN,
    LOCK_TO_CATCH_UP, // only to have the latest tokens, so it ends as it is given
    LOCK_PURPOSES,
} lock_purpose;

// The keeper's reply to a wish for the refresh lock, or to tokens. The latest settings come before LOCK_DONE.
typedef enum { LOCK_PENDING, LOCK_DONE, LOCK_BUSY, LOCK_FAILED } lock_reply;
