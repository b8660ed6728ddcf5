#include "audit/log_retention.h"

#include "audit/audit_format.h"
#include "base/os/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

// Removing a file takes time in proportion to its size.
enum { STEP_BYTES = 2 * AUDIT_PART_SIZE };
#define LONGEST_PAUSE HOURS(1)
// How long a proxy whose lock cannot be seen must have been silent, whatever `log keep` says.
#define LEAST_SILENCE DAYS(1)

// A session's name starts with the time of its start, so most sessions need not be opened.
static bool started_by(const log_session *session, milliseconds time) {
    struct tm parts;
    char name[SESSION_LENGTH + 1];
    size_t length = time > 0 && gmtime_r(&(time_t){time / 1000}, &parts)
                        ? strftime(name, sizeof name, SESSION_TIME, &parts)
                        : 0;
    return length && strncmp(session->name, name, length) <= 0;
}

// The time of a file can be wrong after a copy, and that of a record after a clock was set. The later counts.
static bool has_expired(const log_ends *ends, milliseconds keep) {
    milliseconds age =
        clock_wall() - (ends->last_write > ends->last_record ? ends->last_write : ends->last_record);
    return age > keep && (ends->writer == WRITER_STOPPED || ends->writer == WRITER_KILLED ||
                          (ends->writer == WRITER_SILENT && age > LEAST_SILENCE));
}

static void choose(log_retention *self, const log_folder *folder) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < folder->count && self->count < RETENTION_BATCH && bytes < STEP_BYTES; i++) {
        const log_session *session = &folder->sessions[i];
        if (!started_by(session, clock_wall() - self->keep))
            return;
        CLEANUP(log_ends_free) log_ends ends = {0};
        if (log_folder_read_ends(folder, session, &ends) || !has_expired(&ends, self->keep))
            continue;
        self->chosen[self->count++] = *session;
        bytes += ends.last_size + (session->last_part - session->first_part) * AUDIT_PART_SIZE;
    }
}

static status record(const log_retention *self, audit *log) {
    OWNED(json_decref) json_t *names = json_array();
    for (size_t i = 0; i < self->count; i++)
        if (json_array_append_new(names, json_string(self->chosen[i].name)))
            return failure_memory();
    json_t *fields = json_pack("{sO,sI}", "sessions", names, "keep_ms", (json_int_t)self->keep);
    if (!fields)
        return failure_memory();
    audit_event(log, "log_removed", fields);
    return audit_sync(log);
}

// A session goes from its last file to its first. Whoever reads what is left of it then finds no gap.
static status remove_some(log_retention *self, const char *folder) {
    for (off_t bytes = 0; self->removed < self->count && bytes < STEP_BYTES;) {
        log_session *session = &self->chosen[self->removed];
        file_path path;
        struct stat about;
        TRY(audit_path(folder, session->name, session->last_part, &path));
        bytes += lstat(path.text, &about) == 0 ? about.st_size : 0;
        if (unlink(path.text) < 0 && errno != ENOENT)
            return failure_errno("cannot remove %s", path.text);
        self->removed += session->last_part-- == session->first_part;
    }
    return STATUS_OK;
}

// STATUS_NOT_FOUND if there is nothing to remove, and STATUS_WAITING if another proxy is taking a step.
static status take_step(log_retention *self, const home *where, audit *log) {
    file_path path;
    TRY(file_path_format(&path, "%s/log", where->state.text));
    // Where a folder cannot be locked, the worst is that two proxies record the same removal.
    CLEANUP(descriptor_close) int lock = open(path.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return STATUS_WAITING;
    if (self->removed == self->count) {
        self->removed = self->count = 0;
        // A record that waits for a full disk would later tell of a removal that never was.
        if (audit_flush(log))
            return STATUS_WAITING;
        CLEANUP(log_folder_free) log_folder folder = {0};
        TRY(log_folder_list(where, &folder));
        choose(self, &folder);
        TRY(self->count ? record(self, log) : STATUS_NOT_FOUND);
    }
    return remove_some(self, path.text);
}

void log_retention_tend(log_retention *self, const home *where, audit *log, milliseconds keep) {
    if (keep != self->keep)
        *self = (log_retention){.keep = keep};
    if (!keep || clock_steady() < self->due)
        return;
    status result = take_step(self, where, log);
    if (result == STATUS_OK || result == STATUS_WAITING)
        return;
    self->removed = self->count = 0;
    self->due = clock_steady() + (result == STATUS_NOT_FOUND && keep < LONGEST_PAUSE ? keep : LONGEST_PAUSE);
    if (result != STATUS_NOT_FOUND)
        terminal_notice("`log keep` has left old sessions in place: %s", status_message());
}
