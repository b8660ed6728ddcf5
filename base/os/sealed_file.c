#include "base/os/sealed_file.h"

#include "base/os/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

status memory_file_make(int *descriptor) {
    *descriptor = memfd_create("stile", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    return *descriptor < 0 ? failure_errno("cannot make a file in memory") : STATUS_OK;
}

status sealed_file_make(slice contents, int *descriptor) {
    CLEANUP(descriptor_close) int file = -1;
    TRY(memory_file_make(&file));
    if (descriptor_write_all(file, contents) || lseek(file, 0, SEEK_SET) < 0 ||
        fcntl(file, F_ADD_SEALS, F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE) < 0)
        return failure_errno("cannot make a file in memory");
    *descriptor = descriptor_take(&file);
    return STATUS_OK;
}

status sealed_file_read(int descriptor, buffer *out) {
    for (size_t start = buffer_length(out), step = 16 << 10;;) {
        char *room = buffer_reserve(out, step);
        ssize_t count = room ? pread(descriptor, room, step, (off_t)(buffer_length(out) - start)) : 0;
        if (count <= 0)
            return count ? failure_errno("cannot read a file in memory") : buffer_status(out);
        buffer_commit(out, (size_t)count);
    }
}
