#include "reader/git_settings.h"

#include "base/ascii.h"

enum { KEYS_SIZE_MAX = 16 << 20 }; // a long header is repeated in the key of each setting under it

static bool suits_a_name(char c) {
    return ascii_is_alphanumeric(c) || c == '-';
}

static void put_lower(slice text, buffer *out) {
    for (size_t i = 0; i < text.length; i++)
        buffer_put_byte(out, ascii_lower(text.data[i]));
}

static status add(git_settings *self, git_setting *item) {
    CLEANUP(buffer_free) buffer key = {0};
    put_lower(item->section, &key);
    buffer_put_text(&key, item->subsection.length ? "." : "");
    buffer_put(&key, item->subsection);
    buffer_put_byte(&key, '.');
    put_lower(item->name, &key);
    TRY(buffer_status(&key));
    TRY(arena_copy(&self->memory, buffer_view(&key), &item->key));
    git_setting *items = arena_grow(&self->memory, self->items, self->count, sizeof *items);
    if (!items)
        return failure_memory();
    items[self->count++] = *item;
    self->items = items;
    return STATUS_OK;
}

status git_settings_unpack(git_settings *self, slice text) {
    self->text = text;
    git_setting item = {0};
    size_t done = 0, key_bytes = 0;
    for (unpacker fields = {.rest = buffer_view(&self->records)}; fields.rest.length;) {
        bool is_header = unpack_number(&fields, 1);
        size_t start = unpack_number(&fields, 4), length = unpack_number(&fields, 4);
        slice name = unpack_slice(&fields), value = unpack_slice(&fields);
        if (fields.failed || start < done || start + length > text.length || !slice_all(name, suits_a_name))
            return reader_reject();
        done = start + length;
        slice written = slice_head(slice_after(text, start), length);
        if (is_header) {
            item = (git_setting){name, value, .header = written};
            continue;
        }
        item.name = name, item.value = value, item.line = written;
        TRY(add(self, &item));
        if ((key_bytes += item.key.length) > KEYS_SIZE_MAX)
            return failure(STATUS_TOO_LARGE, "the names of its settings are too long");
    }
    for (size_t i = 0; i < self->count; i++) {
        self->items[i].earlier = git_settings_find(self, self->items[i].key);
        TRY(table_put(&self->by_key, self->items[i].key, &self->items[i]));
    }
    return STATUS_OK;
}

status git_settings_read(reader *by, slice text, git_settings *out) {
    // Git ends a key there, so that a header could make one setting pass for another.
    if (slice_contains(text, '\0'))
        return failure(STATUS_INVALID, "it has a NUL byte; remove that");
    TRY(text.length ? reader_ask(by, READ_GIT_SETTINGS, &text, 1, &out->records) : STATUS_OK);
    return git_settings_unpack(out, text);
}

const git_setting *git_settings_find(const git_settings *self, slice key) {
    return table_get(&self->by_key, key);
}

bool git_settings_agree(const git_settings *one, const git_settings *other, slice key) {
    const git_setting *a = git_settings_find(one, key), *b = git_settings_find(other, key);
    while (a && b && slice_equal(a->value, b->value))
        a = a->earlier, b = b->earlier;
    return !a && !b;
}

static void put_escaped(slice text, buffer *out) {
    for (size_t i = 0; i < text.length; i++) {
        char c = text.data[i];
        if (c == '"' || c == '\\' || c == '\n')
            buffer_put_byte(out, '\\');
        buffer_put_byte(out, (char)(c == '\n' ? 'n' : c));
    }
}

static bool needs_no_quotes(char c) {
    return !slice_contains(SLICE(" \t\r#;"), c);
}

static bool share_a_section(const git_setting *one, const git_setting *other) {
    return slice_equal_any_case(one->section, other->section) &&
           slice_equal(one->subsection, other->subsection);
}

// `last` is the setting that ends the text so far, or NULL.
static void put_setting(const git_setting *self, const git_setting *last, buffer *out) {
    if (buffer_length(out) && !slice_ends_with(buffer_view(out), SLICE("\n")))
        buffer_put_byte(out, '\n');
    if (!last || !share_a_section(self, last)) {
        buffer_printf(out, "[%.*s%s", SLICE_ARGS(self->section), self->subsection.length ? " \"" : "");
        put_escaped(self->subsection, out);
        buffer_put_text(out, self->subsection.length ? "\"]\n" : "]\n");
    }
    const char *quote = slice_all(self->value, needs_no_quotes) ? "" : "\"";
    buffer_printf(out, "\t%.*s = %s", SLICE_ARGS(self->name), quote);
    put_escaped(self->value, out);
    buffer_printf(out, "%s\n", quote);
}

// Appends what comes before `part`, and drops that.
static void leave_out(slice part, slice *rest, buffer *out) {
    buffer_put(out, slice_take(rest, (size_t)(part.data - rest->data)));
    slice_take(rest, part.length);
}

status git_settings_rewrite(const git_settings *self, const git_settings *source, const table *keys,
                            buffer *out) {
    slice rest = self->text;
    const git_setting *last = NULL;
    for (size_t first = 0, end = 0; first < self->count; first = end) {
        slice header = self->items[first].header;
        bool is_emptied = header.length;
        for (; end < self->count && self->items[end].header.data == header.data; end++)
            is_emptied &= table_get(keys, self->items[end].key) != NULL;
        if (is_emptied)
            leave_out(header, &rest, out);
        for (const git_setting *each = self->items + first; each < self->items + end; each++)
            if (table_get(keys, each->key))
                leave_out(each->line, &rest, out);
            else
                last = each;
    }
    buffer_put(out, rest);
    if (last && !slice_ends_with(buffer_view(out), last->line))
        last = NULL;
    for (size_t i = 0; i < source->count; i++) {
        if (table_get(keys, source->items[i].key)) {
            put_setting(&source->items[i], last, out);
            last = &source->items[i];
        }
    }
    return buffer_status(out);
}

void git_settings_free(git_settings *self) {
    table_free(&self->by_key);
    buffer_free(&self->records);
    arena_free(&self->memory);
}

// The colon ends a scheme, or a user's name in a proxy's URL, which needs no scheme.
static bool has_url_with_login(slice line) {
    for (slice word; (word = slice_next_word(&line)).length;)
        if (!slice_starts_with(word, SLICE("ssh://")) && slice_contains(slice_cut_last(&word, '@'), ':'))
            return true;
    return false;
}

bool git_settings_may_have_login(slice text) {
    static const char *const signs[] = {"extraheader", "pass", "secret", "token"};
    CLEANUP(buffer_free) buffer lower = {0};
    put_lower(text, &lower);
    for (size_t i = 0; i < COUNT(signs); i++)
        if (slice_find(buffer_view(&lower), slice_of(signs[i])) != SLICE_NOWHERE)
            return true;
    for (slice rest = buffer_view(&lower); rest.length;)
        if (has_url_with_login(slice_cut(&rest, '\n')))
            return true;
    return lower.failed;
}

bool git_setting_is(const git_setting *self, const char *section, const char *names) {
    return slice_is_any_case(self->section, section) && slice_list_has(slice_of(names), self->name);
}
