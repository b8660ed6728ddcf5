// Opens the sockets that clients connect to. The keeper holds them, so that they outlive a worker.
#pragma once

#include "base/names/address.h"
#include "base/os/file.h"
#include "proxy/channel/listeners.h"

typedef struct {
    int descriptor;
    char name[128]; // ADDRESS:PORT with the port that it got, or unix:PATH
    bool is_tls;
    ino_t inode; // of a socket's file
} listening;

// `where` is ADDRESS:PORT, tls:ADDRESS:PORT or unix:PATH. Without tokens, an address is on loopback.
MUST_USE status listening_open(const char *where, bool has_tokens, listening *out);
void listening_close(listening *self);

// {0} is empty.
typedef struct {
    listening items[LISTENERS_MAX];
    size_t count;
} listening_list;
