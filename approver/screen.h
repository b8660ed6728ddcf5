// The terminal on standard input and output, read a key at a time, with a panel kept below scrolling text.
#pragma once

#include "approver/panel.h"

#include <termios.h>

// {0} has not taken the terminal.
typedef struct {
    bool taken;
    struct termios usual;
} screen;

// Whether both streams are a terminal that can move its cursor.
bool screen_is_available(void);
// Drops what was typed before. In the background, this stops the process until it is in the foreground.
MUST_USE status screen_take(screen *self);
// Erases the panel and puts the terminal's settings back.
void screen_release(screen *self);
// An empty panel for the terminal as it is now.
panel screen_new_panel(void);
// Erases the panel, then prints whole lines and the new panel, which may be NULL.
MUST_USE status screen_draw(slice lines, panel *below);
