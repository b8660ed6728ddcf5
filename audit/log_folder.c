#include "audit/log_folder.h"

#include "audit/audit_format.h"
#include "audit/log_reader.h"
#include "base/ascii.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/sysinfo.h>
#include <unistd.h>

DEFINE_OWNED(DIR, closedir)

static bool is_session(slice name) {
    return name.length == SESSION_LENGTH && slice_all(slice_cut(&name, '-'), ascii_is_digit) &&
           slice_all(slice_cut(&name, '-'), ascii_is_digit) && name.length && slice_all(name, ascii_is_lower);
}

static status add_file(log_folder *self, slice file_name, size_t *room) {
    slice name;
    uint64_t part = 0;
    if (!audit_read_file_name(file_name, &name, &part) || !is_session(name))
        return STATUS_OK;
    if (self->count == *room) {
        log_session *more = reallocarray(self->sessions, *room = 2 * *room + 64, sizeof *more);
        if (!more)
            return failure_memory();
        self->sessions = more;
    }
    log_session *added = &self->sessions[self->count++];
    *added = (log_session){.first_part = part, .last_part = part};
    bytes_copy(added->name, SESSION_LENGTH, name);
    return STATUS_OK;
}

static int compare_files(const void *one, const void *other) {
    const log_session *a = one, *b = other;
    int order = strcmp(a->name, b->name);
    return order ? order : (a->first_part > b->first_part) - (a->first_part < b->first_part);
}

static void join_parts(log_folder *self) {
    qsort(self->sessions, self->count, sizeof *self->sessions, compare_files);
    log_session *last = self->sessions;
    for (size_t i = 1; i < self->count; i++) {
        if (strcmp(last->name, self->sessions[i].name) == 0)
            last->last_part = self->sessions[i].last_part;
        else
            *++last = self->sessions[i];
    }
    self->count = (size_t)(last - self->sessions) + 1;
}

status log_folder_list(const home *where, log_folder *out) {
    TRY(file_path_format(&out->path, "%s/log", where->state.text));
    OWNED(closedir) DIR *folder = opendir(out->path.text);
    if (!folder)
        return errno == ENOENT ? STATUS_OK : failure_errno("cannot read %s", out->path.text);
    size_t room = 0;
    for (const struct dirent *entry; (entry = readdir(folder));)
        TRY(add_file(out, slice_of(entry->d_name), &room));
    if (out->count)
        join_parts(out);
    return registry_list(where, &out->registered);
}

void log_folder_free(log_folder *self) {
    free(self->sessions);
    json_decref(self->registered);
}

// The same for every process on this kernel, in a container too, until it restarts. Empty if it is hidden.
static slice find_boot(void) {
    static char id[64];
    CLEANUP(buffer_free) buffer text = {0};
    if (!*id && !file_read("/proc/sys/kernel/random/boot_id", &text))
        text_format(id, sizeof id, "%.*s", SLICE_ARGS(slice_without_line_end(buffer_view(&text))));
    return slice_of(id);
}

json_t *log_folder_add_origin(const home *where, json_t *fields) {
    json_object_set_new(fields, "repository", json_from_text(where->repository.text));
    json_object_set_new(fields, "boot", json_from_slice(find_boot()));
    return fields;
}

static bool is_registered(const log_folder *self, const char *session) {
    for (size_t i = 0; i < json_array_size(self->registered); i++)
        if (slice_is(json_member_text(json_array_get(self->registered, i), "session"), session))
            return true;
    return false;
}

static status open_part(const log_folder *self, const char *session, uint64_t part, int *out) {
    file_path path;
    TRY(audit_path(self->path.text, session, part, &path));
    *out = open(path.text, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return *out < 0 ? failure_errno("cannot read %s", path.text) : STATUS_OK;
}

// A proxy locks its next file before it lets go of the one before, which may have happened since the listing.
static status open_last_part(const log_folder *self, const log_session *session, int *out, int *lock_error) {
    TRY(open_part(self, session->name, session->last_part, out));
    for (uint64_t part = session->last_part + 1;; part++) {
        *lock_error = flock(*out, LOCK_SH | LOCK_NB) < 0 ? errno : 0;
        int next = -1;
        if (*lock_error || open_part(self, session->name, part, &next))
            return STATUS_OK;
        descriptor_close(out);
        *out = next;
    }
}

static milliseconds time_of(slice text) {
    milliseconds time = 0;
    return clock_parse_time(text, &time) ? 0 : time;
}

// A damaged record is as good as none.
static void take_record(slice line, log_ends *out) {
    slice event = log_member(line, "event");
    json_t **kept = slice_is(event, "start")     ? &out->start
                    : slice_is(event, "command") ? &out->command
                    : slice_is(event, "stop")    ? &out->stop
                                                 : NULL;
    if (kept && !*kept && json_parse(line, kept))
        *kept = NULL;
}

// Reads the whole lines among the bytes that one record can take up.
static status read_lines(int file, off_t offset, const char *session, log_ends *out, milliseconds *last) {
    CLEANUP(buffer_free) buffer text = {0};
    char *room = buffer_reserve(&text, AUDIT_LINE_MAX);
    ssize_t got = room ? pread(file, room, AUDIT_LINE_MAX, offset) : 0;
    if (got < 0)
        return failure_errno("cannot read the log of session %s", session);
    TRY(buffer_status(&text));
    buffer_commit(&text, (size_t)got);
    slice rest = buffer_view(&text), line = SLICE("");
    if (offset)
        slice_cut(&rest, '\n');
    while (slice_contains(rest, '\n'))
        take_record(line = slice_cut(&rest, '\n'), out);
    *last = time_of(log_member(line, "time"));
    return STATUS_OK;
}

// An earlier release neither locks its file nor renews its time, so only its process can show that it runs.
static bool may_have_process(const json_t *start) {
    struct sysinfo system;
    long long pid = json_member_number(start, "pid");
    return pid > 0 && pid <= INT_MAX && sysinfo(&system) == 0 &&
           time_of(json_member_text(start, "time")) >= clock_wall() - SECONDS(system.uptime + 1) &&
           (kill((pid_t)pid, 0) == 0 || errno == EPERM);
}

// For a session with no `stop` record, which is not in the registry and whose file shows no lock.
static log_writer judge_unfinished(const log_ends *ends, bool can_lock) {
    slice boot = json_member_text(ends->start, "boot");
    if (can_lock && boot.length && slice_equal(boot, find_boot()))
        return WRITER_KILLED;
    if (ends->start && !json_object_get(ends->start, "boot"))
        return may_have_process(ends->start) ? WRITER_UNKNOWN : WRITER_SILENT;
    return clock_wall() - ends->last_write < 3 * AUDIT_RENEWAL ? WRITER_UNKNOWN : WRITER_SILENT;
}

// The lock is tried first. If its holder had gone by then, what is read afterwards is all that there will be.
status log_folder_read_ends(const log_folder *self, const log_session *session, log_ends *out) {
    CLEANUP(descriptor_close) int last = -1, first = -1;
    int lock_error = 0;
    TRY(open_last_part(self, session, &last, &lock_error));
    struct stat about;
    if (fstat(last, &about) < 0)
        return failure_errno("cannot read the log of session %s", session->name);
    out->last_write = SECONDS(about.st_mtim.tv_sec) + about.st_mtim.tv_nsec / 1000000;
    out->last_size = (uint64_t)about.st_size;
    off_t tail = about.st_size > AUDIT_LINE_MAX ? about.st_size - AUDIT_LINE_MAX : 0;
    TRY(read_lines(last, tail, session->name, out, &out->last_record));
    if (tail || !out->start) {
        TRY(open_part(self, session->name, session->first_part, &first));
        TRY(read_lines(first, 0, session->name, out, &(milliseconds){0}));
    }
    if (out->stop)
        out->writer = WRITER_STOPPED;
    else if (lock_error == EWOULDBLOCK || is_registered(self, session->name))
        out->writer = WRITER_RUNNING;
    else
        out->writer = judge_unfinished(out, !lock_error);
    return STATUS_OK;
}

void log_ends_free(log_ends *self) {
    json_decref(self->start);
    json_decref(self->command);
    json_decref(self->stop);
}
