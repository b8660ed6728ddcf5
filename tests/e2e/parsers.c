// Preloaded by test_reader.py. It ends the process that is about to read hostile bytes: the reader at its
// input, and the download of a PAC file at its socket. With LD_STILE_PARSERS=open it does so only if that
// process can still open a file.
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int hostile = -1, is_pac, spares_sandboxed;

__attribute__((constructor)) static void start(int count, char **words) {
    const char *mode = getenv("LD_STILE_PARSERS");
    spares_sandboxed = mode && strcmp(mode, "open") == 0;
    is_pac = count == 1 && strcmp(words[0], "stile-pac") == 0;
    if (count == 1 && strncmp(words[0], "stile-reader", strlen("stile-reader")) == 0)
        hostile = STDIN_FILENO;
}

int watched_connect(int socket, const void *address, unsigned length) __asm__("connect");
ssize_t watched_read(int descriptor, void *into, size_t room) __asm__("read");
ssize_t watched_read_checked(int descriptor, void *into, size_t room, size_t size) __asm__("__read_chk");

int watched_connect(int socket, const void *address, unsigned length) {
    if (is_pac)
        hostile = socket;
    return (int)syscall(SYS_connect, socket, address, length);
}

ssize_t watched_read(int descriptor, void *into, size_t room) {
    if (descriptor == hostile && (!spares_sandboxed || open("/etc/passwd", O_RDONLY) >= 0))
        _exit(EXIT_FAILURE);
    return syscall(SYS_read, descriptor, into, room);
}

ssize_t watched_read_checked(int descriptor, void *into, size_t room, size_t size) {
    return watched_read(descriptor, into, room < size ? room : size);
}
