#include "base/os/socket_relay.h"

#include "base/os/child.h"
#include "base/os/file.h"
#include "base/os/pump.h"

#include <pthread.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { RELAYS_MAX = 256 };

// A failure ends both directions.
static void *carry(void *direction) {
    pump *self = direction;
    pump_run(self);
    if (self->error)
        _exit(EXIT_FAILURE);
    pump_end_output(self);
    return NULL;
}

void socket_relay_accept(int listener, int (*dial)(const void *where), const void *where) {
    static int relays;
    while (waitpid(-1, NULL, WNOHANG) > 0)
        relays--;
    CLEANUP(descriptor_close) int outside = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    pid_t child =
        outside >= 0 && relays < RELAYS_MAX ? child_fork(&(child_options){.dies_with_parent = true}) : -1;
    relays += child > 0;
    if (child != 0)
        return;
    int inside = dial(where);
    pump inwards = {.from = outside, .to = inside}, outwards = {.from = inside, .to = outside};
    pthread_t other;
    if (inside < 0 || pthread_create(&other, NULL, carry, &inwards))
        _exit(EXIT_FAILURE);
    carry(&outwards);
    _exit(pthread_join(other, NULL));
}
