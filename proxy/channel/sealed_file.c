#include "proxy/channel/sealed_file.h"

#include "base/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

status sealed_file_make(slice contents, int *descriptor) {
    CLEANUP(descriptor_close) int file = memfd_create("stile", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (file < 0 || descriptor_write_all(file, contents) || lseek(file, 0, SEEK_SET) < 0 ||
        fcntl(file, F_ADD_SEALS, F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE) < 0)
        return failure_errno("cannot make a file in memory");
    *descriptor = descriptor_take(&file);
    return STATUS_OK;
}
