#include "audit/audit.h"

#include "audit/audit_commands.h"
#include "audit/audit_format.h"
#include "base/os/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

enum { QUEUE_MAX = 8 << 20 }; // what is kept while the disk is full

struct audit {
    file_path folder, path;
    int file;
    uint64_t part;
    size_t size;   // of this part
    bool mid_line; // a short write left part of a record in it
    secret_value *key;
    uint64_t commands_stamp; // of the commands' file, when it was last sealed
    char *session;
    audit_chain *chain;
    uint64_t sequence;
    buffer queue;
    uint64_t dropped; // records that the queue had no room for
    bool broken;      // the chain cannot go on
    bool unsynced;
    milliseconds renewed; // when the file's time was last set
    bool to_syslog, to_stdout;
};

DEFINE_OWNED(audit, audit_close)

static status sync_part(audit *self) {
    if (self->unsynced && fdatasync(self->file) < 0 && errno != EINVAL)
        return failure_errno("cannot sync the audit log %s", self->path.text);
    self->unsynced = false;
    return STATUS_OK;
}

// Syncs the current part first, since a reader takes a new part to mean that the one before is complete.
static status begin_part(audit *self) {
    TRY(sync_part(self));
    file_path path;
    TRY(audit_path(self->folder.text, self->session, self->part + 1, &path));
    TRY(file_make_folders(self->folder.text));
    int file = open(path.text, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600);
    if (file < 0)
        return failure_errno("cannot make the audit log %s", path.text);
    // The lock shows readers that this session goes on. Where there are no locks, they go by the file's time.
    (void)TEMP_FAILURE_RETRY(flock(file, LOCK_EX));
    descriptor_close(&self->file);
    self->file = file;
    self->path = path;
    self->part++;
    self->size = 0;
    return STATUS_OK;
}

// A fault in the commands' log file is only reported: it is no reason to stop traffic.
void audit_seal_commands(audit *self) {
    file_path path;
    uint64_t stamp = audit_path(self->folder.text, AUDIT_COMMANDS, 1, &path) ? 0 : file_stamp(path.text);
    if (!stamp || stamp == self->commands_stamp)
        return;
    status result = audit_commands_seal(path.text, self->key);
    if (result == STATUS_WAITING)
        return;
    if (result)
        terminal_notice("%s", status_message());
    self->commands_stamp = stamp;
}

status audit_open(const home *where, const char *session, const secret_value *key, audit **out) {
    OWNED(audit_close) audit *self = calloc(1, sizeof *self);
    if (!self)
        return failure_memory();
    self->file = -1;
    self->session = text_copy(slice_of(session));
    if (!self->session)
        return failure_memory();
    TRY(audit_chain_new(key, &self->chain));
    TRY(secret_value_new(secret_value_expose(key), &self->key));
    TRY(file_path_format(&self->folder, "%s/log", where->state.text));
    TRY(begin_part(self));
    audit_seal_commands(self);
    *out = TAKE(self);
    return STATUS_OK;
}

// False if there is no room for it.
static bool begin_record(audit *self, const char *event, size_t *start) {
    *start = buffer_length(&self->queue);
    if (*start > QUEUE_MAX) {
        self->dropped++;
        return false;
    }
    audit_put_head(++self->sequence, clock_wall(), self->session, event, &self->queue);
    return true;
}

static void end_record(audit *self, size_t start) {
    self->broken |= audit_chain_seal(self->chain, &self->queue, start) != STATUS_OK;
    slice line = slice_after(buffer_view(&self->queue), start);
    if (self->to_syslog)
        syslog(LOG_INFO, "%.*s", SLICE_ARGS(slice_without_line_end(line)));
    if (self->to_stdout && descriptor_write_all(STDOUT_FILENO, line)) {
        terminal_notice("the log no longer goes to standard output: %s", status_message());
        self->to_stdout = false;
    }
}

void audit_mirror(audit *self, bool to_syslog, bool to_stdout) {
    if (to_syslog)
        openlog("stile", LOG_PID, LOG_AUTHPRIV);
    self->to_syslog = to_syslog;
    self->to_stdout = to_stdout;
}

void audit_traffic(audit *self, const traffic *record) {
    size_t start = 0;
    if (!begin_record(self, audit_traffic_event(record), &start))
        return;
    audit_put_traffic(record, &self->queue);
    end_record(self, start);
}

void audit_event(audit *self, const char *event, json_t *fields) {
    OWNED(json_decref) json_t *taken = fields;
    size_t start = 0;
    if (!begin_record(self, event, &start))
        return;
    audit_put_fields(taken, &self->queue);
    end_record(self, start);
}

// Writes some of the queue, and nothing past the record that fills the part.
static status write_some(audit *self) {
    if (self->size >= AUDIT_PART_SIZE && !self->mid_line)
        TRY(begin_part(self));
    slice queued = buffer_view(&self->queue);
    size_t room = AUDIT_PART_SIZE - size_min(self->size + 1, AUDIT_PART_SIZE);
    if (queued.length > room)
        queued.length = room + slice_find_byte(slice_after(queued, room), '\n') + 1;
    ssize_t written = TEMP_FAILURE_RETRY(write(self->file, queued.data, queued.length));
    if (written <= 0)
        return failure_errno("cannot write the audit log %s", self->path.text);
    self->mid_line = queued.data[written - 1] != '\n';
    self->size += (size_t)written;
    self->unsynced = true;
    buffer_consume(&self->queue, (size_t)written);
    return STATUS_OK;
}

// Whether a reader would still find all that was written to this part.
static bool is_intact(const audit *self) {
    struct stat named, held;
    return stat(self->path.text, &named) == 0 && fstat(self->file, &held) == 0 &&
           named.st_dev == held.st_dev && named.st_ino == held.st_ino && (size_t)held.st_size >= self->size;
}

static status replace_lost_part(audit *self) {
    file_path lost = self->path;
    self->unsynced = false;
    TRY(begin_part(self));
    if (self->mid_line)
        buffer_consume(&self->queue, slice_find_byte(buffer_view(&self->queue), '\n') + 1);
    self->mid_line = false;
    terminal_notice("the audit log %s was removed, replaced or cut short; it goes on in %s", lost.text,
                    self->path.text);
    audit_event(self, "log_lost", json_pack("{so}", "file", json_from_text(lost.text)));
    return STATUS_OK;
}

status audit_flush(audit *self) {
    if (self->broken)
        return failure(STATUS_NO_MEMORY, "the audit log ran out of memory; restart stile");
    TRY(is_intact(self) ? STATUS_OK : replace_lost_part(self));
    while (buffer_length(&self->queue)) {
        TRY(write_some(self));
        if (self->dropped && !buffer_length(&self->queue)) {
            audit_event(self, "dropped", json_pack("{sI}", "records", (json_int_t)self->dropped));
            self->dropped = 0;
        }
    }
    return STATUS_OK;
}

void audit_flush_last(audit *self) {
    char earlier[STATUS_MESSAGE_MAX];
    text_format(earlier, sizeof earlier, "%s", status_message());
    if (audit_flush(self))
        status_describe("%s", earlier);
}

status audit_sync(audit *self) {
    audit_seal_commands(self);
    if (llabs(clock_wall() - self->renewed) >= AUDIT_RENEWAL && futimens(self->file, NULL) == 0)
        self->renewed = clock_wall();
    TRY(audit_flush(self));
    return sync_part(self);
}

void audit_close(audit *self) {
    if (!self)
        return;
    descriptor_close(&self->file);
    if (self->chain)
        audit_chain_free(self->chain);
    buffer_free(&self->queue);
    secret_value_free(self->key);
    free(self->session);
    free(self);
}
