#include "reader/env_file.h"

#include "reader/reader.h"

// `done` is how much of the text lies before the end of the last entry.
static status unpack_entry(unpacker *fields, size_t *done, env_file *out) {
    dotenv_entry *items = arena_grow(&out->memory, out->items, out->count, sizeof *items);
    if (!items)
        return failure_memory();
    out->items = items;
    dotenv_entry *made = &items[out->count];
    TRY(arena_copy(&out->memory, unpack_slice(fields), &made->name));
    TRY(arena_copy(&out->memory, unpack_slice(fields), &made->value));
    uint64_t offset = unpack_number(fields, 4), length = unpack_number(fields, 4);
    made->line = (unsigned)unpack_number(fields, 4);
    if (fields->failed || out->count == DOTENV_ENTRIES_MAX || offset < *done ||
        offset + length > out->text.length)
        return reader_reject();
    made->written = slice_head(slice_after(out->text, offset), length);
    *done = offset + length;
    out->count++;
    return STATUS_OK;
}

status env_file_unpack(slice records, env_file *out) {
    unpacker fields = {.rest = records};
    out->style.marked = unpack_number(&fields, 1);
    out->style.crlf = unpack_number(&fields, 1);
    TRY(arena_copy(&out->memory, unpack_slice(&fields), &out->text));
    TRY(arena_copy(&out->memory, unpack_slice(&fields), &out->mistake));
    if (fields.failed || out->text.length > DOTENV_SIZE_MAX)
        return reader_reject();
    for (size_t done = 0; fields.rest.length;)
        TRY(unpack_entry(&fields, &done, out));
    return STATUS_OK;
}

status env_file_read(slice saved, env_file *out) {
    CLEANUP(buffer_free) buffer records = {0};
    TRY(reader_ask(NULL, READ_ENV_FILE, &saved, 1, &records));
    return env_file_unpack(buffer_view(&records), out);
}

const dotenv_entry *env_file_find(const env_file *self, slice name) {
    for (size_t i = self->count; i-- > 0;)
        if (slice_equal(self->items[i].name, name))
            return &self->items[i];
    return NULL;
}

void env_file_free(env_file *self) {
    arena_free(&self->memory);
    *self = (env_file){0};
}
