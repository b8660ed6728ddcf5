#include "proxy/filter/guard/guard.h"

#include "base/ascii.h"
#include "base/pack.h"
#include "proxy/filter/guard/blocks.h"
#include "vault/match/spellings.h"
#include "vault/secret/admission.h"
#include "vault/secret/part.h"

static const unsigned char shipped_patterns[] = {
#include "conf/key-patterns.txt.inc"
};

// The log lists names with commas between.
static status keep_name(guard *self, const char *kind, slice name, const char **out) {
    CLEANUP(buffer_free) buffer text = {0};
    buffer_put_text(&text, kind);
    for (size_t i = 0; i < name.length; i++)
        buffer_put_byte(&text, (char)(name.data[i] == ',' ? '?' : name.data[i]));
    TRY(buffer_status(&text));
    TRY(arena_copy(&self->memory, buffer_view(&text), &name));
    *out = name.data;
    return STATUS_OK;
}

static status add_pattern(guard *self, slice name, slice text, pattern_reach reach) {
    guard_pattern *added = arena_allocate(&self->memory, sizeof *added);
    guard_pattern **all =
        arena_grow(&self->memory, self->patterns, self->pattern_count, sizeof(guard_pattern *));
    if (!added || !all)
        return failure_memory();
    self->patterns = all;
    all[self->pattern_count++] = added;
    TRY(keep_name(self, "the pattern ", name, &added->name));
    return pattern_new(text, reach, &added->code);
}

static status add_shipped_patterns(guard *self) {
    for (slice lines = slice_bytes(shipped_patterns, sizeof shipped_patterns); lines.length;) {
        slice line = slice_cut(&lines, '\n'), name = slice_next_word(&line), prefix = slice_next_word(&line);
        if (!name.length || name.data[0] == '#')
            continue;
        TRY(add_pattern(self, name, slice_trim(line), PATTERN_HERE));
        self->shipped_count++;
        TRY(prefix_set_add(&self->prefixes, prefix));
    }
    return STATUS_OK;
}

// The owner's pattern is named by its line, since it may spell out the very thing that it guards.
static status add_patterns(guard *self, const policy_settings *rules) {
    for (size_t i = 0; i < rules->guard_count && !self->shipped_count; i++)
        if (rules->guards[i].kind == GUARD_USUAL_KEYS)
            TRY(add_shipped_patterns(self));
    for (size_t i = 0; i < rules->guard_count; i++) {
        const guard_item *each = &rules->guards[i];
        if (each->kind != GUARD_PATTERN)
            continue;
        char name[256];
        text_format(name, sizeof name, "at %s:%u", each->source, each->line);
        TRY(add_pattern(self, slice_of(name), slice_of(each->text + strlen("re:")), PATTERN_ANYWHERE));
    }
    return STATUS_OK;
}

static status add_for_hosts(guard *self, slice text, const char *name) {
    CLEANUP(buffer_free) buffer folded = {0};
    for (size_t i = 0; i < text.length && text.length <= HOST_MAX; i++)
        if (text.data[i] != '.')
            buffer_put_byte(&folded, ascii_lower(text.data[i]));
    TRY(buffer_status(&folded));
    if (buffer_length(&folded) < SECRET_VALUE_SHORT)
        return STATUS_OK;
    return needle_set_add(self->in_hosts, &(needle){.text = buffer_view(&folded), .owner = name});
}

static status add_cut_value(guard *self, const secret *item, const secret_value *value, const char *name) {
    slice bytes = secret_value_expose(value),
          prefix = slice_head(slice_of(item->standin), item->public_length);
    return blocks_add(self->parts, bytes, slice_starts_with(bytes, prefix) ? prefix.length : 0,
                      buffer_view(&self->standins), name);
}

// A whole value is replaced by its stand-in. What is left of a cut one can only be refused or blanked.
static status add_cut_values(guard *self, const secret *item) {
    const char *name = NULL;
    TRY(keep_name(self, "part of the secret ", slice_of(item->name), &name));
    for (size_t i = 0; i < item->retired_count; i++)
        TRY(add_cut_value(self, item, item->retired[i], name));
    return add_cut_value(self, item, item->value, name);
}

static status add_secrets(guard *self) {
    const secret_list *all = credentials_secrets(self->secrets);
    for (const secret *each = all->items; each && each < all->items + all->count; each++) {
        const char *name = NULL;
        TRY(keep_name(self, "the secret ", slice_of(each->name), &name));
        TRY(add_for_hosts(self, secret_value_expose(each->value), name));
        buffer_printf(&self->standins, "%s\n", each->standin);
    }
    for (size_t i = 0; all->items && i < all->count && self->is_on; i++)
        TRY(add_cut_values(self, &all->items[i]));
    return buffer_status(&self->standins);
}

// An agent may write a guarded file, so which parts are kept must not depend on the vault's values.
static status add_file(guard *self, slice path, slice parts) {
    const char *name = NULL;
    TRY(keep_name(self, "the file ", path, &name));
    while (parts.length) {
        slice part = slice_cut(&parts, '\n');
        bool is_partly_public = slice_skip(&part, SLICE(SECRET_PART_PARTLY_PUBLIC));
        if (slice_find(buffer_view(&self->standins), part) != SLICE_NOWHERE)
            continue;
        TRY(spellings_add(self->parts, part, SLICE(""), 0, name));
        TRY(add_for_hosts(self, part, name));
        if (!is_partly_public)
            TRY(blocks_add(self->parts, part, 0, buffer_view(&self->standins), name));
    }
    return STATUS_OK;
}

static void prepare_skim(guard *self) {
    const needle_shape *parts = needle_set_shape(self->parts);
    const needle_shape *values = needle_set_shape(credentials_values(self->secrets));
    self->can_skim =
        self->pattern_count == self->shipped_count && !parts->has_short_escapes && !values->has_short_escapes;
    self->skim = skim_for(&self->prefixes, parts, values);
}

status guard_new(const policy_settings *rules, slice parts, const credentials *secrets, guard **out) {
    OWNED(guard_free) guard *self = calloc(1, sizeof *self);
    if (!self)
        return failure_memory();
    self->is_on = rules->guard_count > 0;
    self->secrets = secrets;
    needle_set **sets[] = {&self->parts, &self->in_hosts};
    for (size_t i = 0; i < COUNT(sets); i++)
        TRY(needle_set_new(sets[i]));
    TRY(add_secrets(self));
    TRY(add_patterns(self, rules));
    for (unpacker files = {.rest = parts}; files.rest.length;) {
        slice path = unpack_slice(&files), found = unpack_slice(&files);
        TRY(files.failed ? failure(STATUS_INVALID, "malformed guarded parts") : add_file(self, path, found));
    }
    for (size_t i = 0; i < COUNT(sets); i++)
        TRY(needle_set_index(*sets[i]));
    prepare_skim(self);
    *out = TAKE(self);
    return STATUS_OK;
}

// The secret part of a shipped pattern has only the characters of keys. The owner's may have any text.
bool guard_may_match(const guard *self, char byte) {
    if (self->pattern_count > self->shipped_count && (ascii_is_visible(byte) || ascii_is_blank(byte)))
        return true;
    return byte != '\n' && needle_set_shape(self->parts)->may_hold[(uint8_t)byte];
}

size_t guard_overlap(const needle_set *values) {
    enum { PRIVATE_KEY_MAX = 4608 };                                // 4,096 bits in PEM, in base64
    return PRIVATE_KEY_MAX + 2 * needle_set_shape(values)->longest; // a value in hex
}

void guard_free(guard *self) {
    if (!self)
        return;
    needle_set_free(self->parts);
    needle_set_free(self->in_hosts);
    for (size_t i = 0; i < self->pattern_count; i++)
        pattern_free(self->patterns[i]->code);
    buffer_free(&self->standins);
    arena_free(&self->memory);
    free(self);
}
