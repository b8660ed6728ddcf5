#include "audit/log_reader.h"

#include "audit/audit_format.h"
#include "base/arena.h"
#include "base/table.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

enum { READ_SIZE = 64 << 10, FIRST_READ_SIZE = 1 << 10 };

// One session's files, SESSION.PART.jsonl. None is held open, since there may be thousands.
typedef struct {
    slice name;
    uint64_t part, last_part;
    off_t offset;
    size_t line_count;
    buffer read;
    char *path;       // of the part that `read` is from
    slice line, time; // the next record, if there is one
    void *context;
} session;

struct log_reader {
    file_path folder, path;
    void (*release)(void *context);
    slice only; // the one session that is read; with no data, all are
    arena memory;
    table by_name;
    session **sessions;
    size_t count;
    session *current; // gave the last line
    session *rival;   // has the earliest record of the others
};

slice log_member(slice record, const char *name) {
    char key[32] = "\"";
    size_t length = strlen(name);
    bytes_copy(key + 1, sizeof key - 3, (slice){name, length});
    bytes_copy(key + 1 + length, 2, SLICE("\":"));
    size_t at = slice_find(record, (slice){key, length + 3});
    if (at == SLICE_NOWHERE)
        return SLICE("");
    slice value = slice_after(record, at + length + 3);
    return slice_skip(&value, SLICE("\"")) ? slice_cut(&value, '"') : slice_cut(&value, ',');
}

uint64_t log_number(slice record, const char *name) {
    uint64_t number = 0;
    return slice_to_number(log_member(record, name), INT64_MAX, &number) ? number : 0;
}

static status name_file(log_reader *self, const session *of) {
    return audit_path(self->folder.text, of->name.data, of->part, &self->path);
}

// STATUS_WAITING at the end of the session's last file.
static status read_more(log_reader *self, session *of) {
    TRY(name_file(self, of));
    size_t wanted = of->offset ? READ_SIZE : FIRST_READ_SIZE;
    char *room = buffer_reserve(&of->read, wanted);
    if (!room)
        return failure(STATUS_SYSTEM, "%s:%zu: the line is too long to be a record", self->path.text,
                       of->line_count + 1);
    CLEANUP(descriptor_close) int file = open(self->path.text, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t got = file < 0 ? -1 : pread(file, room, wanted, of->offset);
    if (got < 0 && failure_errno("cannot read %s", self->path.text) != STATUS_NOT_FOUND)
        return STATUS_SYSTEM;
    if (got > 0 && !of->offset) {
        free(of->path);
        if (!(of->path = text_copy(slice_of(self->path.text))))
            return failure_memory();
    }
    if (got > 0) {
        buffer_commit(&of->read, (size_t)got);
        of->offset += got;
        return STATUS_OK;
    }
    if (of->part >= of->last_part)
        return STATUS_WAITING;
    buffer_clear(&of->read);
    of->part++;
    of->offset = 0;
    of->line_count = 0;
    return STATUS_OK;
}

// A line with no end is still being written, or was cut by a crash.
static status find_line(log_reader *self, session *of) {
    size_t end = 0;
    while ((end = slice_find_byte(buffer_view(&of->read), '\n')) == SLICE_NOWHERE) {
        status result = read_more(self, of);
        buffer_trim(&of->read);
        if (result)
            return result == STATUS_WAITING ? STATUS_OK : result;
    }
    of->line = slice_head(buffer_view(&of->read), end);
    of->time = log_member(of->line, "time");
    return STATUS_OK;
}

static status add_file(log_reader *self, slice file_name) {
    slice name;
    uint64_t part = 0;
    if (!audit_read_file_name(file_name, &name, &part) || (self->only.data && !slice_equal(name, self->only)))
        return STATUS_OK;
    session *known = table_get(&self->by_name, name);
    if (!known) {
        known = arena_allocate(&self->memory, sizeof *known);
        self->sessions = arena_grow(&self->memory, self->sessions, self->count, sizeof(session *));
        if (!known || !self->sessions) {
            self->count = 0;
            return failure_memory();
        }
        *known = (session){.part = part, .read = {.ceiling = AUDIT_LINE_MAX + READ_SIZE}};
        self->sessions[self->count++] = known;
        TRY(arena_copy(&self->memory, name, &known->name));
        TRY(table_put(&self->by_name, known->name, known));
    }
    if (part < known->part && !known->offset)
        known->part = part;
    if (part > known->last_part)
        known->last_part = part;
    return STATUS_OK;
}

DEFINE_OWNED(DIR, closedir)

status log_reader_refresh(log_reader *self) {
    OWNED(closedir) DIR *folder = opendir(self->folder.text);
    if (!folder)
        return failure_errno("cannot read %s", self->folder.text) == STATUS_NOT_FOUND ? STATUS_OK
                                                                                      : STATUS_SYSTEM;
    for (struct dirent *entry = NULL; (entry = readdir(folder));)
        TRY(add_file(self, slice_of(entry->d_name)));
    for (size_t i = 0; i < self->count; i++)
        if (!self->sessions[i]->line.data)
            TRY(find_line(self, self->sessions[i]));
    return STATUS_OK;
}

static status open_reader(const home *where, const char *only, void (*release)(void *context),
                          log_reader **out) {
    OWNED(log_reader_close) log_reader *self = calloc(1, sizeof *self);
    if (!self)
        return failure_memory();
    self->release = release;
    TRY(only ? arena_copy(&self->memory, slice_of(only), &self->only) : STATUS_OK);
    TRY(file_path_format(&self->folder, "%s/log", where->state.text));
    TRY(log_reader_refresh(self));
    *out = TAKE(self);
    return STATUS_OK;
}

status log_reader_open(const home *where, void (*release)(void *context), log_reader **out) {
    return open_reader(where, NULL, release, out);
}

status log_reader_open_session(const home *where, const char *id, log_reader **out) {
    return open_reader(where, id, NULL, out);
}

// Times are written in one width and zone, so their text sorts as they do.
static bool comes_before(const session *a, const session *b) {
    if (!a->line.data || !b)
        return a->line.data != NULL;
    return memcmp(a->time.data, b->time.data, size_min(a->time.length, b->time.length)) < 0;
}

static void choose_session(log_reader *self) {
    self->current = self->rival = NULL;
    for (size_t i = 0; i < self->count; i++) {
        if (comes_before(self->sessions[i], self->current)) {
            self->rival = self->current;
            self->current = self->sessions[i];
        } else if (comes_before(self->sessions[i], self->rival)) {
            self->rival = self->sessions[i];
        }
    }
}

status log_reader_next(log_reader *self, log_line *out) {
    session *last = self->current;
    if (last) {
        buffer_consume(&last->read, last->line.length + 1);
        last->line = (slice){0};
        TRY(find_line(self, last));
    }
    if (!last || !comes_before(last, self->rival))
        choose_session(self);
    if (!self->current)
        return STATUS_WAITING;
    *out = (log_line){self->current->line, self->current->path, ++self->current->line_count,
                      &self->current->context, self->current->name};
    return STATUS_OK;
}

void *log_reader_next_context(const log_reader *self, size_t *cursor) {
    while (*cursor < self->count) {
        void *context = self->sessions[(*cursor)++]->context;
        if (context)
            return context;
    }
    return NULL;
}

void log_reader_close(log_reader *self) {
    for (size_t i = 0; i < self->count; i++) {
        if (self->sessions[i]->context)
            self->release(self->sessions[i]->context);
        buffer_free(&self->sessions[i]->read);
        free(self->sessions[i]->path);
    }
    table_free(&self->by_name);
    arena_free(&self->memory);
    free(self);
}
