#include "base/status.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

// Two slots, so that a new message can quote the last.
static _Thread_local char messages[2][STATUS_MESSAGE_MAX];
static _Thread_local int current;

const char *status_message(void) {
    return messages[current];
}

PRINTF(1, 0) static void describe(const char *format, va_list arguments) {
    (void)vsnprintf(messages[!current], STATUS_MESSAGE_MAX, format, arguments);
    current = !current;
}

void status_describe(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    describe(format, arguments);
    va_end(arguments);
}

const char *status_error_text(int error) {
    return error == EMFILE ? "Too many open files; " MORE_DESCRIPTORS : strerror(error);
}

bool status_describe_errno(const char *format, ...) {
    int cause = errno;
    va_list arguments;
    va_start(arguments, format);
    describe(format, arguments);
    va_end(arguments);
    status_describe("%s: %s", status_message(), status_error_text(cause));
    errno = cause;
    return cause == ENOENT;
}
