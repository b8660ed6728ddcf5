// The name of a client that has a token. It is safe in a file's name, a log and a shell.
#pragma once

#include "base/slice.h"
#include "base/status.h"

#define CLIENT_LOCAL "local" // what the owner's own programs are called

// {0} is the owner's own.
typedef struct {
    char text[32];
} client_name;

// Empty text is the owner's own.
MUST_USE status client_name_read(slice text, client_name *out);
const char *client_name_show(const client_name *self);
