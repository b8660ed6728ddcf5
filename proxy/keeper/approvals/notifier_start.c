#include "proxy/keeper/approvals/notifier_start.h"

#include "base/os/process.h"
#include "base/os/session_bus.h"
#include "base/os/terminal.h"
#include "proxy/keeper/child_environment.h"

#include <unistd.h>

// An address often outlives its bus. One with escapes or alternatives is left for the notifier to try.
static bool is_bus_gone(void) {
    slice address = slice_of(getenv("DBUS_SESSION_BUS_ADDRESS"));
    if (!slice_skip(&address, SLICE("unix:path=")) || slice_contains(address, '%') ||
        slice_contains(address, ';'))
        return false;
    slice name = slice_cut(&address, ',');
    file_path socket;
    return file_path_format(&socket, "%.*s", SLICE_ARGS(name)) || access(socket.text, F_OK) < 0;
}

void notifier_start(uv_loop_t *loop, uv_process_t *process, const home *where, const char *session) {
    if (slice_is(slice_of(getenv("STILE_NOTIFY")), "0") || !session_bus_is_named() || is_bus_gone())
        return;
    char name[] = NOTIFIER_NAME, keeper[16], *environment[CHILD_ENVIRONMENT_MAX];
    text_format(keeper, sizeof keeper, "%d", getpid());
    char *words[NOTIFIER_WORD_COUNT + 1] = {
        name, [NOTIFIER_WORD_SESSION] = (char *)session,
        [NOTIFIER_WORD_RUNTIME] = (char *)where->runtime.text, [NOTIFIER_WORD_KEEPER] = keeper};
    child_environment_choose("DBUS_SESSION_BUS_ADDRESS= XDG_RUNTIME_DIR=", environment);
    uv_stdio_container_t descriptors[] = {[STDERR_FILENO] = {UV_INHERIT_FD, {.fd = STDERR_FILENO}}};
    uv_process_options_t options = {.file = PROCESS_OWN_PROGRAM,
                                    .args = words,
                                    .env = environment,
                                    .cwd = "/",
                                    .stdio_count = COUNT(descriptors),
                                    .stdio = descriptors};
    int error = uv_spawn(loop, process, &options);
    if (error)
        terminal_notice("there will be no desktop notifications: %s", status_error_text(-error));
}
