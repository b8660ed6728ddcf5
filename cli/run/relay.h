// Carries bytes between one of the owner's terminals and the pseudo-terminal that the command has in its
// place.
//
// Output always flows. Input flows only while the relay holds the keyboard: the real terminal is then raw,
// and the pseudo-terminal does the echoing, the editing and the signals.
#pragma once

#include "base/buffer.h"

#include <poll.h>
#include <termios.h>

// The fields may be read from outside.
typedef struct {
    int real, master; // both -1 once the real terminal has hung up
    bool shared;      // other programs of a pipeline may use the real terminal
    bool holding;
    bool modes_copied;
    bool interrupted;     // the owner has typed the interrupt key
    struct termios modes; // to give back
    buffer to_real, to_master;
} relay;

enum { RELAY_WATCHED = 2 };

// `stream` is a descriptor of the real terminal. Takes `master`, also on failure.
MUST_USE status relay_open(relay *self, int stream, int master, bool shared);
// Gives the keyboard back.
void relay_close(relay *self);

bool relay_is_foreground(const relay *self);
// Holding again repairs the modes, which a shell changes while this process is stopped.
void relay_hold(relay *self);
void relay_release(relay *self);
void relay_copy_size(const relay *self);

void relay_watch(const relay *self, struct pollfd watched[RELAY_WATCHED]);
void relay_move(relay *self, const struct pollfd watched[RELAY_WATCHED]);
// Shows all that the command has written so far. Blocks.
void relay_drain(relay *self);
