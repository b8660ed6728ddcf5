#include "audit/audit_commands.h"

#include "audit/audit_format.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>
#include <uv.h>

enum { FIRST_READ_SIZE = 4 << 10, LOCK_TRIES = 500, LOCK_PAUSE = 10 };

// The end of the file, under its lock.
typedef struct {
    const char *path;
    int file;
    buffer read;
    slice sealed;   // the last line that awaits no seal, within `read`
    slice unsealed; // the whole lines after it
    off_t end;      // of those, in the file
    uint64_t sequence;
    audit_chain *chain; // NULL without the key
    buffer written;     // what is to stand in place of `unsealed`
} tail;

static void tail_free(tail *self) {
    descriptor_close(&self->file);
    buffer_free(&self->read);
    buffer_free(&self->written);
    if (self->chain)
        audit_chain_free(self->chain);
}

// Never waits for long: whoever holds the lock may have been suspended.
static status open_locked(tail *self, int flags, unsigned tries) {
    self->file = open(self->path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | flags, 0600);
    if (self->file < 0)
        return failure_errno("cannot write the audit log %s", self->path);
    while (flock(self->file, LOCK_EX | LOCK_NB) < 0) {
        if (errno != EWOULDBLOCK)
            return failure_errno("cannot lock the audit log %s", self->path);
        if (--tries == 0)
            return STATUS_WAITING;
        uv_sleep(LOCK_PAUSE);
    }
    return STATUS_OK;
}

static status read_from(tail *self, off_t start) {
    buffer_clear(&self->read);
    if (lseek(self->file, start, SEEK_SET) < 0 || descriptor_read_all(self->file, &self->read))
        return failure(STATUS_SYSTEM, "cannot read the audit log %s", self->path);
    slice rest = buffer_view(&self->read);
    while (rest.length && !slice_ends_with(rest, SLICE("\n")))
        rest.length--; // a crash cut this line short
    self->end = start + (off_t)rest.length;
    if (start)
        slice_cut(&rest, '\n');
    self->unsealed = rest;
    while (rest.length) {
        slice line = slice_cut(&rest, '\n');
        self->sequence = audit_sequence(line);
        if (!audit_awaits_seal(line)) {
            self->sealed = line;
            self->unsealed = rest;
        }
    }
    return STATUS_OK;
}

static status read_tail(tail *self) {
    off_t size = lseek(self->file, 0, SEEK_END);
    for (off_t wanted = FIRST_READ_SIZE;; wanted *= 4) {
        TRY(read_from(self, wanted < size ? size - wanted : 0));
        if (self->sealed.data || wanted >= size)
            return STATUS_OK;
    }
}

static status put_record(tail *self, const char *event, const json_t *fields) {
    size_t start = buffer_length(&self->written);
    audit_put_head(++self->sequence, clock_wall(), AUDIT_COMMANDS, event, &self->written);
    audit_put_fields(fields, &self->written);
    if (self->chain)
        return audit_chain_seal(self->chain, &self->written, start);
    audit_put_blank_link(&self->written);
    return buffer_status(&self->written);
}

static status put_sealed(tail *self, const secret_value *key) {
    TRY(audit_chain_new(key, &self->chain));
    if (self->sealed.data && !audit_chain_resume(self->chain, self->sealed))
        return failure(STATUS_REFUSED,
                       "the audit log %s is damaged; run `stile log verify`, then move the file away",
                       self->path);
    json_int_t count = 0;
    for (slice rest = self->unsealed; rest.length; count++) {
        size_t start = buffer_length(&self->written);
        buffer_put(&self->written, audit_text(slice_cut(&rest, '\n')));
        TRY(audit_chain_seal(self->chain, &self->written, start));
    }
    if (!count)
        return STATUS_OK;
    OWNED(json_decref) json_t *fields = json_pack("{sI}", "records", count);
    return put_record(self, "sealed", fields);
}

static status write_tail(const tail *self) {
    if (!buffer_length(&self->written))
        return buffer_status(&self->written);
    off_t start = self->end - (off_t)self->unsealed.length;
    if (ftruncate(self->file, self->end) < 0 || lseek(self->file, start, SEEK_SET) < 0 ||
        descriptor_write_all(self->file, buffer_view(&self->written)) ||
        (fdatasync(self->file) < 0 && errno != EINVAL))
        return failure_errno("cannot write the audit log %s", self->path);
    return STATUS_OK;
}

status audit_commands_add(const char *path, const secret_value *key, const char *event,
                          const json_t *records) {
    CLEANUP(tail_free) tail self = {.path = path, .file = -1};
    TRY(file_make_folders(file_path_parent(path).text));
    status opened = open_locked(&self, O_CREAT, LOCK_TRIES);
    TRY(opened == STATUS_WAITING ? failure(STATUS_SYSTEM, "another stile holds the lock on %s", path)
                                 : opened);
    TRY(read_tail(&self));
    if (key)
        TRY(put_sealed(&self, key));
    else
        self.unsealed.length = 0; // they stay as they are
    for (size_t i = 0; i < json_array_size(records); i++)
        TRY(put_record(&self, event, json_array_get(records, i)));
    return write_tail(&self);
}

status audit_commands_seal(const char *path, const secret_value *key) {
    CLEANUP(tail_free) tail self = {.path = path, .file = -1};
    TRY(open_locked(&self, 0, 1));
    TRY(read_tail(&self));
    TRY(put_sealed(&self, key));
    return write_tail(&self);
}
