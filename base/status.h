// The one way to fail. A function returns a status, and leaves a message for the user beside it, as
// errno is left beside -1. The message names the cause and, where there is one, the next step. It never
// holds a secret.
#pragma once

#include "base/language.h"

typedef enum {
    STATUS_OK,
    STATUS_WAITING,   // no failure: call again when woken. It leaves no message.
    STATUS_INVALID,   // bad input, usage or configuration
    STATUS_NOT_FOUND, // a file or a name does not exist
    STATUS_TOO_LARGE, // a stated limit was met
    STATUS_REFUSED,   // well formed, but not permitted
    STATUS_NO_MEMORY,
    STATUS_SYSTEM, // the kernel, a library or a peer failed
} status;

enum { STATUS_MESSAGE_MAX = 1024 };

// As strerror, with the next step where there is one. libuv and libseccomp give the number negated.
const char *status_error_text(int error);

#define MORE_DESCRIPTORS "raise the limit on open files, with `ulimit -n`"

// The message of this thread's last failure. It may quote hostile text: show it through base/os/terminal.h.
const char *status_message(void);

// Each of these sets the message and yields a status: return failure(STATUS_INVALID, "no port in %s", text);
#define failure(code, ...) (status_describe(__VA_ARGS__), (status)(code))
#define failure_memory() failure(STATUS_NO_MEMORY, "out of memory")
// Adds ": " and the text of errno. ENOENT gives STATUS_NOT_FOUND.
#define failure_errno(...) ((status)(status_describe_errno(__VA_ARGS__) ? STATUS_NOT_FOUND : STATUS_SYSTEM))

// Returns from the calling function if `call` fails.
#define TRY(call)                                                                                            \
    do {                                                                                                     \
        status tried_ = (call);                                                                              \
        if (tried_ != STATUS_OK)                                                                             \
            return tried_;                                                                                   \
    } while (0)

// The arguments may include status_message(), to add context to it.
PRINTF(1, 2) void status_describe(const char *format, ...);
// Leaves errno as it was, and tells whether it is ENOENT.
PRINTF(1, 2) bool status_describe_errno(const char *format, ...);
