#include "cli/clients/stdio_relay.h"

#include "base/os/pump.h"

#include <errno.h>
#include <unistd.h>
#include <uv.h>

static void send_input(void *argument) {
    pump *up = argument;
    pump_run(up);
    pump_end_output(up);
}

static status outcome(const pump *self, const char *name) {
    errno = self->error;
    return self->error ? failure_errno("the connection broke while %s", name) : STATUS_OK;
}

// One loop for both directions would need non-blocking standard streams, and that mode is shared with whoever
// else holds them.
status stdio_relay(int connection) {
    static pump up; // its thread may outlive this call
    up.from = STDIN_FILENO;
    up.to = connection;
    pump down = {.from = connection, .to = STDOUT_FILENO};
    uv_thread_t sender;
    if (uv_thread_create(&sender, send_input, &up))
        return failure(STATUS_SYSTEM, "cannot start a thread; check the limit on processes");
    pump_run(&down);
    if (!down.carried_bytes && (down.error || !up.ended))
        return failure(STATUS_REFUSED, "the connection closed with no reply");
    TRY(outcome(&down, "receiving"));
    pump_end_output(&down);
    // A person would not know to end the input.
    if (isatty(STDIN_FILENO))
        return STATUS_OK;
    uv_thread_join(&sender);
    return outcome(&up, "sending");
}
