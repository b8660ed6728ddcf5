// What the keeper, which opens listeners, and the worker, which uses them, must agree on.
#pragma once

#define DEFAULT_LISTEN "127.0.0.1:8877"

enum { LISTENERS_MAX = 16 };

// The kernel tells anyone a listener's backlog, so this odd one marks a listener as a stile's,
// whoever runs it.
enum { LISTEN_BACKLOG = 4079 };
