#include "proxy/keeper/audit.h"

#include "proxy/keeper/audit_format.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { QUEUE_MAX = 8 << 20 }; // what is kept while the disk is full

struct audit {
    file_path path;
    int file;
    char *session;
    audit_chain *chain;
    uint64_t sequence;
    buffer queue;
    uint64_t dropped; // records that the queue had no room for
    bool broken;      // the chain cannot go on
    bool unsynced;
};

DEFINE_OWNED(audit, audit_close)

status audit_open(const home *where, const char *session, const secret_value *key, audit **out) {
    OWNED(audit_close) audit *self = calloc(1, sizeof *self);
    if (!self)
        return failure_memory();
    self->file = -1;
    self->session = text_copy(slice_of(session));
    if (!self->session)
        return failure_memory();
    TRY(audit_chain_new(key, &self->chain));
    TRY(file_path_format(&self->path, "%s/log/%s.0001.jsonl", where->state.text, session));
    TRY(file_make_folders(file_path_parent(self->path.text).text));
    self->file = open(self->path.text, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600);
    if (self->file < 0)
        return failure_errno("cannot make the audit log %s", self->path.text);
    *out = TAKE(self);
    return STATUS_OK;
}

// False if there is no room for it.
static bool begin_record(audit *self, const char *event, size_t *start) {
    buffer *out = &self->queue;
    *start = buffer_length(out);
    if (*start > QUEUE_MAX) {
        self->dropped++;
        return false;
    }
    buffer_put(out, SLICE("{\"v\":"));
    buffer_put_number(out, AUDIT_VERSION);
    buffer_put(out, SLICE(",\"seq\":"));
    buffer_put_number(out, ++self->sequence);
    buffer_put(out, SLICE(",\"time\":\""));
    clock_format_time(clock_wall(), true, out);
    buffer_put(out, SLICE("\",\"session\":\""));
    buffer_put_text(out, self->session);
    buffer_put(out, SLICE("\",\"event\":\""));
    buffer_put_text(out, event);
    buffer_put_byte(out, '"');
    return true;
}

static void end_record(audit *self, size_t start) {
    self->broken |= audit_chain_seal(self->chain, &self->queue, start) != STATUS_OK;
}

void audit_traffic(audit *self, const traffic *record) {
    size_t start = 0;
    if (!begin_record(self, audit_traffic_event(record), &start))
        return;
    audit_put_traffic(record, &self->queue);
    end_record(self, start);
}

void audit_event(audit *self, const char *event, json_t *fields) {
    CLEANUP(buffer_free) buffer object = {.ceiling = AUDIT_LINE_MAX / 2};
    bool written = json_write(fields, &object) == STATUS_OK;
    json_decref(fields);
    size_t start = 0;
    if (!begin_record(self, event, &start))
        return;
    if (written && buffer_length(&object) > 2) {
        buffer_put_byte(&self->queue, ',');
        buffer_put(&self->queue,
                   slice_after(slice_head(buffer_view(&object), buffer_length(&object) - 1), 1));
    }
    end_record(self, start);
}

status audit_flush(audit *self) {
    if (self->broken)
        return failure(STATUS_NO_MEMORY, "the audit log ran out of memory; restart stile");
    while (buffer_length(&self->queue)) {
        slice queued = buffer_view(&self->queue);
        ssize_t written = TEMP_FAILURE_RETRY(write(self->file, queued.data, queued.length));
        if (written < 0)
            return failure_errno("cannot write the audit log %s", self->path.text);
        buffer_consume(&self->queue, (size_t)written);
        self->unsynced = true;
        if (self->dropped && !buffer_length(&self->queue)) {
            audit_event(self, "dropped", json_pack("{sI}", "records", (json_int_t)self->dropped));
            self->dropped = 0;
        }
    }
    return STATUS_OK;
}

status audit_sync(audit *self) {
    TRY(audit_flush(self));
    if (self->unsynced && fdatasync(self->file) < 0 && errno != EINVAL)
        return failure_errno("cannot sync the audit log %s", self->path.text);
    self->unsynced = false;
    return STATUS_OK;
}

void audit_close(audit *self) {
    if (!self)
        return;
    descriptor_close(&self->file);
    if (self->chain)
        audit_chain_free(self->chain);
    buffer_free(&self->queue);
    free(self->session);
    free(self);
}
