#include "proxy/keeper/approvals/notifier_start.h"

#include "base/os/child.h"
#include "base/os/session_bus.h"
#include "base/os/terminal.h"
#include "control/notifier_words.h"

#include <errno.h>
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

void notifier_start(child_watch *watch, child_watcher *children, const home *where, const char *session) {
    if (slice_is(slice_of(getenv("STILE_NOTIFY")), "0") || !session_bus_is_named() || is_bus_gone())
        return;
    char name[] = NOTIFIER_NAME, keeper[16];
    text_format(keeper, sizeof keeper, "%d", getpid());
    char *words[NOTIFIER_WORD_COUNT + 1] = {
        name, [NOTIFIER_WORD_SESSION] = (char *)session,
        [NOTIFIER_WORD_RUNTIME] = (char *)where->runtime.text, [NOTIFIER_WORD_KEEPER] = keeper};
    pid_t child = child_spawn_role(words, "DBUS_SESSION_BUS_ADDRESS= XDG_RUNTIME_DIR=",
                                   (child_options){CHILD_DESCRIPTORS(CHILD_NULL, CHILD_NULL, CHILD_SAME)});
    if (child < 0)
        terminal_notice("there will be no desktop notifications: %s", status_error_text(errno));
    else
        child_watch_start(watch, children, child, NULL);
}
