#include "cli/run/streams.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

// Unlike fstat, this sees through /dev/tty.
static dev_t device_of(int terminal) {
    unsigned device = 0;
    struct stat about = {0};
    if (ioctl(terminal, TIOCGDEV, &device) == 0)
        return device;
    fstat(terminal, &about);
    return about.st_rdev;
}

static char number_terminal(descriptor_list *known, int stream) {
    size_t index = 0;
    while (index < known->count && device_of(known->items[index]) != device_of(stream))
        index++;
    if (index == known->count)
        known->items[known->count++] = stream;
    return (char)('0' + index);
}

status streams_survey(streams *out) {
    static const char *const names[] = {"input", "output", "error"};
    *out = (streams){0};
    for (int stream = 0; stream < STREAM_COUNT; stream++) {
        struct stat about;
        // One that closes on exec was not inherited: it is stile's own, in the place of a closed stream.
        if (fcntl(stream, F_GETFD) != 0 || fstat(stream, &about) < 0) {
            out->layout[stream] = STREAM_CLOSED;
        } else if (S_ISDIR(about.st_mode)) {
            return failure(
                STATUS_INVALID,
                "standard %s is a folder, which would lead out of the sandbox; redirect it to a file",
                names[stream]);
        } else if (isatty(stream)) {
            out->layout[stream] = number_terminal(&out->terminals, stream);
        } else {
            out->layout[stream] = STREAM_PASSED;
            out->passed.items[out->passed.count++] = stream;
            out->piped |= stream != STDIN_FILENO && (S_ISFIFO(about.st_mode) || S_ISSOCK(about.st_mode));
        }
    }
    out->shared = out->piped || !isatty(STDIN_FILENO);
    return STATUS_OK;
}
