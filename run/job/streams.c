#include "run/job/streams.h"

#include "base/os/file.h"
#include "base/os/sealed_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { INPUT_MAX_MIB = 64 };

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
        // A descriptor with close-on-exec was not inherited: stile opened it in the place of a closed stream.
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

// Reads the file from its start, so that offsets in the copy match those in the file.
static status read_input(buffer *out) {
    char block[16 << 10];
    for (;;) {
        ssize_t got = TEMP_FAILURE_RETRY(pread(STDIN_FILENO, block, sizeof block, (off_t)buffer_length(out)));
        if (got <= 0)
            return got ? failure_errno("cannot read standard input") : STATUS_OK;
        if (buffer_length(out) + (size_t)got > (size_t)INPUT_MAX_MIB << 20)
            return failure(STATUS_INVALID,
                           "standard input is a file of over %d MiB, too large to keep from being changed; "
                           "pipe it in, as in `cat FILE | stile run ...`",
                           INPUT_MAX_MIB);
        buffer_put(out, slice_bytes(block, (size_t)got));
        TRY(buffer_status(out));
    }
}

status streams_protect_input(streams *self) {
    struct stat about;
    if (self->layout[STDIN_FILENO] != STREAM_PASSED || fstat(STDIN_FILENO, &about) < 0 ||
        !S_ISREG(about.st_mode) || (fcntl(STDIN_FILENO, F_GETFL) & O_ACCMODE) != O_RDONLY)
        return STATUS_OK;
    CLEANUP(buffer_free) buffer contents = {.ceiling = (size_t)INPUT_MAX_MIB << 21};
    CLEANUP(descriptor_close) int copy = -1;
    TRY(read_input(&contents));
    TRY(sealed_file_make(buffer_view(&contents), &copy));
    if (lseek(copy, lseek(STDIN_FILENO, 0, SEEK_CUR), SEEK_SET) < 0)
        return failure_errno("cannot copy standard input");
    self->passed.items[0] = descriptor_take(&copy);
    self->copied = true;
    return STATUS_OK;
}

void streams_release(streams *self) {
    if (!self->copied)
        return;
    lseek(STDIN_FILENO, lseek(self->passed.items[0], 0, SEEK_CUR), SEEK_SET);
    descriptor_close(&self->passed.items[0]);
    self->copied = false;
}
