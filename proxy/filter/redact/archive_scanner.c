#include "proxy/filter/redact/archive_scanner.h"

#include "proxy/filter/archive/archive_reader.h"
#include "proxy/filter/guard/decodings.h"
#include "vault/match/scan.h"

enum { DEPTH_MAX = 6, BATCH = 48 << 10, ALLOWANCE_MAX = 64 << 20 };

// The archives at one depth.
typedef struct level {
    archive_scanner *owner;
    size_t depth;
    archive_reader reader;
    buffer window;   // the latest of what they hold
    size_t searched; // how much of that
    struct level *inner;
} level;

struct archive_scanner {
    guard_scanner *scanner;
    size_t ratio_max, allowance;
    level outermost;
};

static void note_value(void *context, const scan_match *match) {
    guard_scanner_note_value(context, match->needle->owner);
}

static const char *name_outermost(const archive_scanner *self) {
    static const char *const names[] = {[ARCHIVE_GZIP] = "a gzip file",
                                        [ARCHIVE_ZIP] = "a zip file",
                                        [ARCHIVE_PACK] = GUARD_IN_PACK,
                                        [ARCHIVE_OBJECT] = "a zlib stream",
                                        [ARCHIVE_BASE64] = "an archive in base64"};
    return names[self->outermost.reader.kind];
}

// Searches the first `length` bytes of the window, and keeps what a later match could start in.
static status search(level *self, size_t length) {
    guard_scanner *outer = self->owner->scanner, inner = {.guard = outer->guard, .notes = outer->notes};
    slice text = slice_head(buffer_view(&self->window), length);
    const needle_set *values = credentials_values(inner.guard->secrets);
    TRY(scan_text(values, text, note_value, &inner));
    status result =
        inner.edits ? STATUS_OK : guard_scanner_sweep_body(&inner, buffer_edit(&self->window), length);
    if (inner.edits)
        return guard_scanner_blame_archive(outer, &inner, name_outermost(self->owner));
    TRY(result);
    size_t done = decodings_start_of_word(text, length - size_min(length, guard_overlap(values)));
    buffer_consume(&self->window, done);
    self->searched = length - done;
    return STATUS_OK;
}

static status take_stored(void *context, slice bytes) {
    level *self = context;
    buffer_put(&self->window, bytes);
    TRY(buffer_status(&self->window));
    slice text = buffer_view(&self->window);
    return text.length < self->searched + BATCH ? STATUS_OK
                                                : search(self, decodings_start_of_word(text, text.length));
}

static status end_entry(void *context) {
    level *self = context;
    for (level *each = self->inner; each; each = each->inner) {
        if (archive_reader_is_in_entry(&each->reader))
            TRY(take_stored(each, SLICE("\0")));
        archive_reader_restart(&each->reader);
    }
    return take_stored(self, SLICE("\0"));
}

static status take_unpacked(void *context, slice bytes);

static void begin_level(level *self, archive_scanner *owner, size_t depth) {
    *self = (level){owner, depth,
                    .reader = {{take_unpacked, take_stored, end_entry, self}, .is_outermost = depth == 1}};
}

// It is called again by the reader that it feeds, to a depth of DEPTH_MAX.
static status take_unpacked(void *context, slice bytes) {
    level *self = context;
    if (self->depth > DEPTH_MAX)
        return failure(STATUS_TOO_LARGE, "its archives lie over %d deep; send the innermost by itself",
                       DEPTH_MAX);
    if (bytes.length > self->owner->allowance)
        return failure(STATUS_TOO_LARGE, "%s in it expands too far; send it unpacked",
                       name_outermost(self->owner));
    self->owner->allowance -= bytes.length;
    // The guard decodes base64 itself, and can mask what it finds there.
    if (self->reader.kind != ARCHIVE_BASE64 || self->depth > 1)
        TRY(take_stored(self, bytes));
    if (!self->inner) {
        if (!(self->inner = malloc(sizeof *self->inner)))
            return failure_memory();
        begin_level(self->inner, self->owner, self->depth + 1);
    }
    return archive_reader_feed(&self->inner->reader, bytes);
}

status archive_scanner_new(guard_scanner *watching, size_t ratio_max, archive_scanner **out) {
    archive_scanner *self = *out = malloc(sizeof *self);
    if (!self)
        return failure_memory();
    *self = (archive_scanner){watching, ratio_max, .allowance = ALLOWANCE_MAX};
    begin_level(&self->outermost, self, 1);
    return STATUS_OK;
}

status archive_scanner_feed(archive_scanner *self, slice in) {
    self->allowance = size_min(self->allowance + in.length * self->ratio_max, ALLOWANCE_MAX);
    return archive_reader_feed(&self->outermost.reader, in);
}

status archive_scanner_catch_up(archive_scanner *self) {
    for (level *each = &self->outermost; each; each = each->inner)
        if (buffer_length(&each->window) > each->searched)
            TRY(search(each, buffer_length(&each->window)));
    return STATUS_OK;
}

bool archive_scanner_is_in_entry(const archive_scanner *self) {
    return archive_reader_is_in_entry(&self->outermost.reader);
}

void archive_scanner_free(archive_scanner *self) {
    for (level *each = self ? &self->outermost : NULL, *next; each; each = next) {
        next = each->inner;
        archive_reader_free(&each->reader);
        buffer_free(&each->window);
        if (each != &self->outermost)
            free(each);
    }
    free(self);
}
