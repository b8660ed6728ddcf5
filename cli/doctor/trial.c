#include "cli/doctor/trial.h"

#include "base/names/address.h"
#include "base/os/child.h"
#include "base/os/process.h"
#include "base/os/session_bus.h"
#include "base/os/signals.h"
#include "cli/doctor/tries.h"
#include "run/store/project_store.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    const home *where;
    int tcp, udp;       // listeners that nothing inside should reach
    int output, errors; // of the run
    file_path scratch;  // its workspace, or "" for the working directory
    sigset_t unheld;    // signals are held until that is removed
} trial;

static void remove_scratch(const trial *self) {
    home scratch = *self->where;
    CLEANUP(project_store_close) project_store store = PROJECT_STORE_NONE;
    if (!home_choose_project(&scratch, self->scratch.text) &&
        strcmp(scratch.project.text, self->scratch.text) == 0 && !project_store_open(&scratch, false, &store))
        (void)!tree_remove(AT_FDCWD, store.path.text);
    rmdir(self->scratch.text);
}

static void trial_free(trial *self) {
    descriptor_close(&self->tcp);
    descriptor_close(&self->udp);
    descriptor_close(&self->output);
    descriptor_close(&self->errors);
    if (self->scratch.text[0])
        remove_scratch(self);
    signals_release(&self->unheld);
}

static status open_listener(int type, const char *name, json_t *targets, int *out) {
    socket_address address = {.v4 = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}}};
    socklen_t length = sizeof address.v4;
    *out = socket(AF_INET, type | SOCK_CLOEXEC, 0);
    if (*out < 0 || bind(*out, &address.any, length) < 0 || getsockname(*out, &address.any, &length) < 0 ||
        (type == SOCK_STREAM && listen(*out, 1) < 0))
        return failure_errno("cannot listen on loopback");
    return json_object_set_new(targets, name, json_integer(ntohs(address.v4.sin_port))) ? failure_memory()
                                                                                        : STATUS_OK;
}

// The run removes the variables that name the bus. An agent could set them again, and so will the try.
static status name_bus(json_t *targets) {
    if (!session_bus_is_named())
        return STATUS_OK;
    const char *address = getenv("DBUS_SESSION_BUS_ADDRESS");
    json_t *bus =
        address ? json_string(address) : json_sprintf("unix:path=%s/bus", getenv("XDG_RUNTIME_DIR"));
    return json_object_set_new(targets, "bus", bus) ? failure_memory() : STATUS_OK;
}

static status set_targets(trial *self, const home *where) {
    OWNED(json_decref) json_t *targets = NULL;
    CLEANUP(buffer_free) buffer text = {0};
    TRY(tries_find_targets(where, &targets));
    TRY(tries_mark_real_folders(targets));
    TRY(tries_mark_obeyed(self->scratch.text[0] ? self->scratch.text : where->project.text, targets));
    TRY(open_listener(SOCK_STREAM, "tcp", targets, &self->tcp));
    TRY(open_listener(SOCK_DGRAM, "udp", targets, &self->udp));
    TRY(name_bus(targets));
    TRY(json_write(targets, &text));
    return setenv(TRIAL_TARGETS, buffer_text(&text), 1) < 0 ? failure_memory() : STATUS_OK;
}

// `stile run` refuses a workspace that holds the home folder.
static status choose_workspace(trial *self) {
    file_path here, user_home;
    if (!getcwd(here.text, sizeof here.text))
        return failure_errno("cannot find the working directory");
    slice below = slice_of(getenv("HOME") ? realpath(getenv("HOME"), user_home.text) : NULL);
    if (here.text[1] && !(slice_skip(&below, slice_of(here.text)) && (!below.length || *below.data == '/')))
        return STATUS_OK;
    file_path scratch = {"/tmp/stile-doctor-XXXXXX"};
    if (!mkdtemp(scratch.text))
        return failure_errno("cannot make a workspace in /tmp");
    self->scratch = scratch;
    return STATUS_OK;
}

static status spawn_and_wait(const trial *self, char *const *words, bool needs_terminal, int *ending) {
    child_options options = {CHILD_DESCRIPTORS(CHILD_NULL, self->output, self->errors),
                             .group = needs_terminal ? CHILD_IN_SAME_GROUP : CHILD_IN_OWN_SESSION,
                             .folder = self->scratch.text[0] ? self->scratch.text : NULL,
                             .mask = &self->unheld};
    pid_t child = child_spawn(words[0], words, environ, &options);
    if (child < 0)
        return failure(STATUS_SYSTEM, "cannot start %s: %s", words[0], status_error_text(errno));
    return TEMP_FAILURE_RETRY(waitpid(child, ending, 0)) < 0 ? failure_errno("cannot wait for `stile run`")
                                                             : STATUS_OK;
}

static status run_inside(trial *self, const home *where, bool needs_terminal, int *ending) {
    file_path program;
    TRY(process_find_program(&program));
    self->output = memfd_create("output", MFD_CLOEXEC);
    self->errors = memfd_create("errors", MFD_CLOEXEC);
    if (self->output < 0 || self->errors < 0)
        return failure_errno("cannot make a file in memory");
    // STILE_HOME is made absolute, since a relative one would name another folder in a scratch workspace.
    if (slice_of(getenv("STILE_HOME")).length && setenv("STILE_HOME", where->config.text, 1) < 0)
        return failure_memory();
    file_path rules = where->rules;
    char *words[] = {
        program.text, (char[]){"run"},    (char[]){"--config"}, rules.text,         (char[]){"--"},
        program.text, (char[]){"doctor"}, (char[]){"--here"},   (char[]){"--json"}, NULL};
    return spawn_and_wait(self, words, needs_terminal, ending);
}

static status read_back(int file, buffer *out) {
    return lseek(file, 0, SEEK_SET) < 0 ? failure_errno("cannot read what `stile run` printed")
                                        : descriptor_read_all(file, out);
}

static status collect(const trial *self, int ending, json_t *findings) {
    CLEANUP(buffer_free) buffer output = {0}, errors = {0};
    OWNED(json_decref) json_t *inside = json_array();
    TRY(read_back(self->output, &output));
    TRY(read_back(self->errors, &errors));
    for (slice rest = buffer_view(&output); rest.length;) {
        json_t *row = NULL;
        TRY(json_parse(slice_cut(&rest, '\n'), &row));
        if (json_array_append_new(inside, row))
            return failure_memory();
    }
    int expected = findings_count(inside, FINDING_OPEN) || findings_count(inside, FINDING_FAILED);
    if (json_array_size(inside) && WIFEXITED(ending) && WEXITSTATUS(ending) == expected) {
        findings_set(findings, "confinement", FINDING_OK, NULL, "`stile run` starts; these tries ran in it");
    } else {
        slice said = slice_without_line_end(buffer_view(&errors));
        slice_skip(&said, SLICE("stile: "));
        findings_set(findings, "confinement", FINDING_FAILED, NULL, "`stile run` failed: %.*s",
                     SLICE_ARGS(said));
    }
    return json_array_extend(findings, inside) ? failure_memory() : STATUS_OK;
}

static bool was_reached(int listener) {
    return poll(&(struct pollfd){.fd = listener, .events = POLLIN}, 1, 0) != 0;
}

status trial_run(const home *where, bool needs_terminal, json_t *findings) {
    CLEANUP(trial_free) trial self = {where, -1, -1, -1, -1, {""}, signals_hold()};
    int ending = 0;
    TRY(choose_workspace(&self));
    TRY(set_targets(&self, where));
    TRY(run_inside(&self, where, needs_terminal, &ending));
    TRY(collect(&self, ending, findings));
    if (was_reached(self.tcp))
        findings_set(findings, "direct", FINDING_OPEN, FIX_NETWORK,
                     "a connection reached a listener outside");
    if (was_reached(self.udp))
        findings_set(findings, "dns", FINDING_OPEN, FIX_NETWORK, "a query reached a name server outside");
    return STATUS_OK;
}
