#include "run/monitor/abilities.h"

#include "base/os/child.h"
#include "base/os/process.h"
#include "base/os/terminal.h"
#include "base/pack.h"
#include "run/home/layers.h"
#include "run/inside/call_filter.h"
#include "run/monitor/namespaces.h"

#include <fcntl.h>
#include <unistd.h>

// The last thing that the monitor needs came with the flag that tells a mount point.
static status check_kernel(void) {
    struct statx about;
    bool is_recent =
        statx(AT_FDCWD, "/", 0, 0, &about) == 0 && about.stx_attributes_mask & STATX_ATTR_MOUNT_ROOT;
    return is_recent ? STATUS_OK : failure(STATUS_SYSTEM, "it needs Linux 5.9");
}

typedef struct {
    const project_store *store;
    bool has_begun; // to mount
} trial;

// In a child, since there is no way back from a namespace or a filter.
static status try_each(const void *context, buffer *out) {
    trial *self = (trial *)context;
    const project_store *store = self->store;
    // Whatever ends stile meanwhile, this goes on to remove what it makes.
    if (signal(SIGPIPE, SIG_IGN) == SIG_ERR || setpgid(0, 0) < 0 || !process_follow_parent(0))
        return failure_errno("cannot try the sandbox");
    int lock = -1; // held until this process has cleared up
    TRY(project_store_lock(store, LOCK_TO_START, &lock));
    status shared = check_kernel();
    shared = shared ? shared : namespaces_make();
    shared = shared ? shared : layers_begin(store);
    pack_text(out, shared || layers_try(store) ? status_message() : "");
    pack_text(out, shared || call_filter_try() ? status_message() : "");
    self->has_begun = !shared;
    return STATUS_OK;
}

static void clear_up(const void *context) {
    const trial *self = context;
    if (self->has_begun)
        layers_end_trial(self->store);
}

static status try_joining(const void *store, buffer *out) {
    (void)out;
    return namespaces_try_joining(store);
}

static bool has_open_runs(const project_store *store) {
    tree_path doors = tree_path_format(store->folder, "/runs");
    return !tree_path_is_empty(&doors);
}

status abilities_find(const project_store *store, abilities *out, pid_t *child) {
    CLEANUP(buffer_free) buffer answer = {0};
    status joined = has_open_runs(store) ? child_ask(try_joining, store, &answer) : STATUS_OK;
    if (joined && joined != STATUS_WAITING) {
        text_format(out->no_layers, sizeof out->no_layers, "%s", status_message());
        text_format(out->no_monitor, sizeof out->no_monitor, "%s", status_message());
        return STATUS_OK;
    }
    status result = child_ask_and_leave(try_each, clear_up, &(trial){.store = store}, &answer, child);
    TRY(result == STATUS_WAITING ? failure(STATUS_SYSTEM, "the process that tries the sandbox was killed")
                                 : result);
    unpacker fields = {.rest = buffer_view(&answer)};
    text_format(out->no_layers, sizeof out->no_layers, "%s", unpack_text(&fields));
    text_format(out->no_monitor, sizeof out->no_monitor, "%s", unpack_text(&fields));
    return STATUS_OK;
}

void abilities_report(const abilities *self) {
    if (self->no_layers[0])
        terminal_notice("there is no private home here, so the home folder is read-only: %s",
                        self->no_layers);
    if (self->no_monitor[0])
        terminal_notice("no path can be held here, so git's settings and the like are read-only: %s",
                        self->no_monitor);
}
