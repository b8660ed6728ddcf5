#include "config/rule_edit.h"

#include "base/ascii.h"
#include "proxy/policy/rule_line.h"

#include <sys/stat.h>

typedef struct {
    const char *path;
    int lock;
    text_style style;
    buffer before, after;
} edit;

static void edit_free(edit *self) {
    descriptor_close(&self->lock);
    buffer_free(&self->before);
    buffer_free(&self->after);
}

static status edit_begin(edit *self) {
    TRY(file_lock(self->path, &self->lock));
    status result = rule_files_read_text(self->path, &self->before, &self->style);
    return result == STATUS_NOT_FOUND ? STATUS_OK : result;
}

static status edit_save(const edit *self, const home *where) {
    TRY(buffer_status(&self->after));
    CLEANUP(rule_files_free) rule_files loaded = {0};
    if (rule_files_load_draft(where, &(rule_draft){self->path, buffer_view(&self->after)}, &loaded))
        return failure(STATUS_INVALID, "%s (nothing was changed)", status_message());
    CLEANUP(buffer_free) buffer saved = {0};
    text_file_encode(buffer_view(&self->after), self->style, &saved);
    TRY(buffer_status(&saved));
    struct stat about;
    return file_replace(self->path, buffer_view(&saved),
                        stat(self->path, &about) == 0 ? about.st_mode & 0777 : 0600);
}

static bool is_separator(char c) {
    return ascii_is_blank(c) || c == ',';
}

typedef bool rule_test(const rule *candidate, void *context);

// Copies a line without the targets of the rules that `drops` picks, or not at all if it picks them all.
static void copy_line(slice line, const rule_line *parsed, rule_test *drops, void *context, buffer *out) {
    size_t start = buffer_length(out), kept = 0;
    for (size_t i = 0; i < parsed->count; i++) {
        slice word = parsed->items[i].written;
        if (!drops(&parsed->items[i].rule, context)) {
            kept++;
            continue;
        }
        slice before = slice_take(&line, (size_t)(word.data - line.data));
        slice_take(&line, word.length);
        // The separator before it goes too, or for a first target the one after it.
        while (kept && before.length && is_separator(before.data[before.length - 1]))
            before.length--;
        while (!kept && line.length && is_separator(line.data[0]))
            slice_take(&line, 1);
        buffer_put(out, before);
    }
    buffer_put(out, line);
    buffer_put_byte(out, '\n');
    if (parsed->count && !kept)
        buffer_truncate(out, start);
}

static status copy_lines(edit *self, rule_test *drops, void *context) {
    unsigned number = 1;
    for (slice rest = buffer_view(&self->before); rest.length; number++) {
        slice line = slice_cut(&rest, '\n');
        CLEANUP(rule_line_free) rule_line parsed = {0};
        line_parts parts;
        verdict action = VERDICT_DENY;
        if (line_split(line, &parts) ||
            (verdict_parse(parts.keyword, &action) && rule_line_parse(action, parts.arguments, &parsed)))
            return failure(STATUS_INVALID, "%s:%u: %s (nothing was changed)", self->path, number,
                           status_message());
        copy_line(line, &parsed, drops, context, &self->after);
    }
    return STATUS_OK;
}

static slice without_expiry(const rule *self) {
    slice text = slice_of(self->text);
    return slice_head(text, slice_find(text, SLICE(" until=")));
}

typedef struct {
    rule_line rules;
    bool *present; // for each of them
    bool has_reason;
} addition;

static void addition_free(addition *self) {
    rule_line_free(&self->rules);
}

static bool is_superseded(const rule *old, void *context) {
    addition *self = context;
    for (size_t i = 0; i < self->rules.count; i++) {
        const rule *added = &self->rules.items[i].rule;
        if (!slice_equal(without_expiry(old), without_expiry(added)))
            continue;
        if (old->until == added->until ? self->has_reason
                                       : old->until && (!added->until || old->until < added->until))
            return true;
        self->present[i] = true;
    }
    return false;
}

static status parse_addition(slice line, const char *reason, addition *out) {
    line_parts parts;
    if (line_split(slice_of(reason), &parts))
        return failure(STATUS_INVALID, "a reason is one line of text");
    TRY(line_split(line, &parts));
    verdict action = VERDICT_DENY;
    if (!verdict_parse(parts.keyword, &action) || slice_contains(line, '#'))
        return failure(STATUS_INVALID,
                       "a rule is allow, ask or deny, then targets and options, with no \"#\"");
    TRY(rule_line_parse(action, parts.arguments, &out->rules));
    out->has_reason = reason && *reason;
    out->present = arena_allocate(&out->rules.memory, out->rules.count * sizeof *out->present);
    return out->present ? STATUS_OK : failure_memory();
}

// Appends the line's rules to `self->before`, as `self->after`.
static status add_line(edit *self, slice line, const char *reason, bool *changed) {
    CLEANUP(addition_free) addition added = {0};
    TRY(parse_addition(line, reason, &added));
    TRY(copy_lines(self, is_superseded, &added));
    for (size_t i = 0; i < added.rules.count; i++) {
        if (added.present[i])
            continue;
        buffer_put_text(&self->after, added.rules.items[i].rule.text);
        if (added.has_reason)
            buffer_printf(&self->after, "  # %s", reason);
        buffer_put_byte(&self->after, '\n');
        *changed = true;
    }
    return buffer_status(&self->after);
}

status rule_edit_add_lines(const home *where, const char *path, slice lines, bool *changed) {
    *changed = false;
    CLEANUP(edit_free) edit self = {.path = path, .lock = -1};
    TRY(edit_begin(&self));
    buffer_put(&self.after, buffer_view(&self.before));
    while (lines.length) {
        buffer_free(&self.before);
        self.before = self.after;
        self.after = (buffer){0};
        TRY(add_line(&self, slice_cut(&lines, '\n'), NULL, changed));
    }
    return *changed ? edit_save(&self, where) : STATUS_OK;
}

status rule_edit_add(const home *where, const char *path, slice line, const char *reason, bool *changed) {
    *changed = false;
    CLEANUP(addition_free) addition tried = {0};
    TRY(parse_addition(line, reason, &tried)); // first, so that a mistake creates no file
    CLEANUP(edit_free) edit self = {.path = path, .lock = -1};
    TRY(edit_begin(&self));
    TRY(add_line(&self, line, reason, changed));
    return *changed ? edit_save(&self, where) : STATUS_OK;
}

status rule_edit_add_directive(const home *where, const char *path, const char *line, bool *changed) {
    CLEANUP(edit_free) edit self = {.path = path, .lock = -1};
    TRY(edit_begin(&self));
    slice before = buffer_view(&self.before);
    *changed = true;
    for (slice rest = before; rest.length;)
        *changed &= !slice_is(slice_trim(slice_cut(&rest, '\n')), line);
    buffer_printf(&self.after, "%.*s%s%s\n", SLICE_ARGS(before),
                  before.length && !slice_ends_with(before, SLICE("\n")) ? "\n" : "", line);
    return *changed ? edit_save(&self, where) : STATUS_OK;
}

status rule_edit_use(const home *where, const char *path, const char *preset_name) {
    char line[64];
    text_format(line, sizeof line, "use %s", preset_name);
    return rule_edit_add_directive(where, path, line, &(bool){false});
}

typedef struct {
    const target *unwanted;
    buffer *removed;
    bool any;
} removal;

static bool is_unwanted(const rule *candidate, void *context) {
    removal *self = context;
    if (strcmp(candidate->target.text, self->unwanted->text) != 0)
        return false;
    buffer_printf(self->removed, "%s\n", candidate->text);
    self->any = true;
    return true;
}

status rule_edit_forget(const home *where, const char *path, const target *unwanted, buffer *removed) {
    CLEANUP(edit_free) edit self = {.path = path, .lock = -1};
    TRY(edit_begin(&self));
    removal found = {unwanted, removed, false};
    TRY(copy_lines(&self, is_unwanted, &found));
    TRY(buffer_status(removed));
    return found.any ? edit_save(&self, where) : STATUS_OK;
}

static bool has_text(const rule *candidate, void *text) {
    return slice_is(*(slice *)text, candidate->text);
}

status rule_edit_remove(const home *where, const char *path, slice text) {
    CLEANUP(edit_free) edit self = {.path = path, .lock = -1};
    TRY(edit_begin(&self));
    TRY(copy_lines(&self, has_text, &text));
    if (buffer_length(&self.after) >= buffer_length(&self.before))
        return failure(STATUS_NOT_FOUND, "that rule is no longer in %s", path);
    return edit_save(&self, where);
}
