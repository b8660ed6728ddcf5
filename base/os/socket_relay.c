#include "base/os/socket_relay.h"

#include "base/os/file.h"
#include "base/os/process.h"

#include <pthread.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { RELAYS_MAX = 256 };

// From ends[0] to ends[1]. A failure ends both directions.
static void *carry(void *ends) {
    int from = ((int *)ends)[0], to = ((int *)ends)[1];
    char block[64 << 10];
    for (ssize_t count = 0; (count = read(from, block, sizeof block)) != 0;)
        if (count < 0 || descriptor_write_all(to, (slice){block, (size_t)count}))
            _exit(EXIT_FAILURE);
    shutdown(to, SHUT_WR);
    return NULL;
}

void socket_relay_accept(int listener, int (*dial)(const void *where), const void *where) {
    static int relays;
    while (waitpid(-1, NULL, WNOHANG) > 0)
        relays--;
    CLEANUP(descriptor_close) int outside = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    pid_t parent = getpid(), child = outside >= 0 && relays < RELAYS_MAX ? fork() : -1;
    relays += child > 0;
    if (child != 0)
        return;
    int inside = process_follow_parent(SIGKILL) && getppid() == parent ? dial(where) : -1;
    int inwards[] = {outside, inside}, outwards[] = {inside, outside};
    pthread_t other;
    if (inside < 0 || pthread_create(&other, NULL, carry, inwards))
        _exit(EXIT_FAILURE);
    carry(outwards);
    _exit(pthread_join(other, NULL));
}
