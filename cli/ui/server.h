// The web server of `stile ui`. It decides who may ask, and leaves what they get to api.h and page.h. Each
// connection has a thread, so a proxy that is suspended or a log that is long holds up no other.
#pragma once

#include "base/os/home.h"

#define UI_ADDRESS "127.0.0.1"
enum { UI_TOKEN_LENGTH = 32 };

typedef struct {
    const home *home;
    uint16_t port;               // 0 for any; starting sets it
    char token[UI_TOKEN_LENGTH]; // with no NUL
    struct MHD_Daemon *daemon;
} ui_server;

// Set `home` and `port` first. `self` must not move until it is stopped.
MUST_USE status ui_server_start(ui_server *self);
void ui_server_stop(ui_server *self);
