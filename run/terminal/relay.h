// Carries bytes between one of the owner's terminals and the pseudo-terminal that the command has
// in its place.
//
// Output always flows. Input flows only while the relay holds the keyboard: the real terminal is then raw,
// and the pseudo-terminal does the echoing, the editing and the signals.
#pragma once

#include "approver/keyboard.h"
#include "run/terminal/display_modes.h"
#include "run/terminal/escape_filter.h"

#include <poll.h>
#include <termios.h>

// The fields may be read from outside. Whoever has diverted the relay uses its buffers.
typedef struct {
    int real, master; // both -1 once the real terminal has hung up
    bool shared;      // other programs of a pipeline may use the real terminal
    bool holding;
    bool modes_copied;
    bool diverted;
    bool owes_replies;    // the real terminal may have been asked something
    bool interrupted;     // the owner has typed the interrupt key
    size_t outputs;       // counts the times that the command has written
    size_t keys;          // and those that the owner has pressed, as against the terminal's replies
    struct termios modes; // to give back
    buffer to_real, to_master, diverted_input;
    keyboard keyboard;
    escape_filter filter;
    display_modes display;
} relay;

enum { RELAY_WATCHED = 2 };

// `stream` is a descriptor of the real terminal. Takes `master`, also on failure.
MUST_USE status relay_open(relay *self, int stream, int master, bool shared);
// Gives the keyboard back.
void relay_close(relay *self);

bool relay_is_foreground(const relay *self);
// Whether a program such as a pager has set the real terminal up for itself.
bool relay_is_taken_by_another(const relay *self);
// Whether the command has changed its terminal's modes, or a typed line lies unread.
bool relay_seems_wanted(const relay *self);
// Holding again repairs the modes, which a shell changes while this process is stopped.
void relay_hold(relay *self);
void relay_release(relay *self);
void relay_copy_size(const relay *self);

// While diverted, it holds the keyboard, the command's output waits, and input collects in `diverted_input`.
void relay_divert(relay *self, bool diverted);
// Passes keys to the command.
void relay_type(relay *self, slice keys);

void relay_watch(const relay *self, struct pollfd watched[RELAY_WATCHED]);
void relay_move(relay *self, const struct pollfd watched[RELAY_WATCHED]);
// Shows all that the command has written so far, and swallows the replies to its queries, which
// the owner's shell would take as typed. Blocks.
void relay_drain(relay *self);
