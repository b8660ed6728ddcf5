#include "cli/command_line/command_record.h"

#include "base/pack.h"
#include "base/utf8.h"
#include "cli/command_line/labelled.h"
#include "vault/match/scan.h"
#include "vault/match/spellings.h"
#include "vault/secret/part.h"

#include <unistd.h>

// A shorter value would turn up in ordinary words, and what was masked there would give it away.
enum { VALUE_SHORTEST = 4, COMMAND_LONGEST = 4096 };

// Keys that neither a name nor a known format gives away.
static const struct {
    const char *hint, *pattern; // the pattern is tried only on a line that has the hint
} unnamed_keys[] = {
    // A JWT, and a token after its scheme.
    {".eyJ", "\\beyJ[\\w-]++\\.eyJ[\\w-]++\\.[\\w-]*+"},
    {" ", "(?i)\\bbearer ++\\K[^\\s'\"\\\\]++"},
    {":", "(?i)authorization: *+\\w++ ++\\K[\\w.~+/=-]++"},
    // In a URL: a user name that is long or has an empty password, and a password with a $, an @ or a slash.
    {"@", "://\\K(?:[^/\\s:@]{20,}+(?=@)|[^/\\s:@]++(?=:@))"},
    {"@", "://[^/\\s:]*+:\\K[^/\\s]+(?=@)"},
    {"@", "://[^/\\s:[]*+:(?!\\d++[/?#])\\K[^\\s@]{1,256}+(?:@[^/\\s]*)?(?=@)"},
};

// Every search sees the line as it was given, so that no mask can break up another match.
typedef struct {
    buffer text; // the words, with a space between them
    slice *words;
    size_t count;
    bool *is_secret; // for each byte of the text
    needle_set *values;
    status failed; // the first failure to add a value
} command_line;

static void command_line_free(command_line *self) {
    buffer_free(&self->text);
    free(self->words);
    free(self->is_secret);
    needle_set_free(self->values);
}

static status command_line_read(command_line *self, char *const *words) {
    for (; words[self->count]; self->count++)
        buffer_printf(&self->text, "%s ", words[self->count]);
    TRY(buffer_status(&self->text));
    slice rest = buffer_view(&self->text);
    self->words = calloc(self->count + 1, sizeof *self->words);
    self->is_secret = calloc(rest.length + 1, sizeof *self->is_secret);
    if (!self->words || !self->is_secret)
        return failure_memory();
    for (size_t i = 0; i < self->count; i++, slice_take(&rest, 1))
        self->words[i] = slice_take(&rest, strlen(words[i]));
    return needle_set_new(&self->values);
}

static void mark(void *line, slice part) {
    command_line *self = line;
    for (size_t i = 0; i < part.length; i++)
        self->is_secret[part.data + i - buffer_view(&self->text).data] = true;
}

// In base64, the character on either side may hold some bits of the value.
static void mark_match(void *line, const scan_match *match) {
    size_t start = match->start - (match->start && match->needle->before.mask);
    size_t end = match->end + (match->needle->after.mask != 0);
    mark(line, slice_after(slice_head(buffer_view(&((command_line *)line)->text), end), start));
}

// Only the single lines of a value are spelled shorter than it is. So a short command needs few needles.
static void add_value(void *line, slice value) {
    command_line *self = line;
    if (self->failed || value.length < VALUE_SHORTEST ||
        (value.length > buffer_length(&self->text) && !slice_contains(value, '\n')))
        return;
    self->failed = spellings_add(self->values, value, SLICE(""), 0, self);
    if (!self->failed)
        self->failed = spellings_add_client_secret(self->values, value, SLICE(""), self);
}

static void add_secrets(command_line *self, const secret_list *secrets) {
    for (const secret *each = secrets->items; each && each < secrets->items + secrets->count; each++) {
        add_value(self, secret_value_expose(each->value));
        for (size_t i = 0; i < each->retired_count; i++)
            add_value(self, secret_value_expose(each->retired[i]));
    }
}

static status add_guarded(command_line *self, const guarded_files *guarded) {
    CLEANUP(buffer_free) buffer packed = {0};
    guarded_files_pack(guarded, &packed);
    for (unpacker files = {.rest = buffer_view(&packed)}; files.rest.length && !files.failed;) {
        (void)unpack_slice(&files); // its path
        for (slice parts = unpack_slice(&files); parts.length;) {
            slice_skip(&parts, SLICE(SECRET_PART_PARTLY_PUBLIC));
            add_value(self, slice_cut(&parts, '\n'));
        }
    }
    return buffer_status(&packed);
}

// Of a variable that holds a URL or a header, the command may have been given only the key.
static void add_variables(command_line *self) {
    for (char **each = environ; *each; each++) {
        slice value = slice_of(*each), name = slice_cut(&value, '=');
        if (!key_guess_is_possible(name, value) && !key_guess_is_likely(name, value))
            continue;
        add_value(self, value);
        labelled_find(&value, 1, add_value, self);
    }
}

static status mark_values(command_line *self, const keeper_facts *known) {
    add_secrets(self, &known->vault->secrets);
    add_secrets(self, known->secrets);
    add_variables(self);
    TRY(add_guarded(self, known->guarded));
    TRY(self->failed);
    TRY(needle_set_index(self->values));
    return scan_text(self->values, buffer_view(&self->text), mark_match, self);
}

// A guard's pattern may be anchored, so it is tried on each word as well as on the whole line.
static void mark_patterns(command_line *self, const policy_settings *rules) {
    slice text = buffer_view(&self->text);
    key_guess_find_formats(text, mark, self);
    for (size_t i = 0; i < COUNT(unnamed_keys); i++)
        if (slice_find(text, slice_of(unnamed_keys[i].hint)) != SLICE_NOWHERE)
            key_guess_find_pattern(slice_of(unnamed_keys[i].pattern), &text, 1, mark, self);
    for (size_t i = 0; i < rules->guard_count; i++) {
        slice source = slice_of(rules->guards[i].text);
        if (rules->guards[i].kind != GUARD_PATTERN || !slice_skip(&source, SLICE("re:")))
            continue;
        key_guess_find_pattern(source, &text, 1, mark, self);
        key_guess_find_pattern(source, self->words, self->count, mark, self);
    }
}

static void put_masked(const command_line *self, slice word, buffer *out) {
    const bool *is_secret = self->is_secret + (word.data - buffer_view(&self->text).data);
    for (size_t i = 0; i < word.length; i++) {
        if (!is_secret[i])
            buffer_put_byte(out, word.data[i]);
        else if (!i || !is_secret[i - 1])
            buffer_put_text(out, "***");
    }
}

// The whole characters that fit.
static slice shorten(slice text, size_t room) {
    size_t length = 0;
    for (slice rest = text; rest.length && (utf8_take(&rest), text.length - rest.length <= room);)
        length = text.length - rest.length;
    return slice_head(text, length);
}

static status write_record(const command_line *self, keeper *running) {
    OWNED(json_decref) json_t *words = json_array();
    size_t used = 0;
    bool is_cut = false;
    for (size_t i = 0; i < self->count && !is_cut; i++) {
        CLEANUP(buffer_free) buffer word = {0};
        put_masked(self, self->words[i], &word);
        TRY(buffer_status(&word));
        slice kept = shorten(buffer_view(&word), COMMAND_LONGEST - size_min(used, COMMAND_LONGEST));
        is_cut = used > COMMAND_LONGEST || kept.length < buffer_length(&word);
        used += kept.length + 1;
        if ((kept.length || !is_cut) && json_array_append_new(words, json_from_slice(kept)))
            return failure_memory();
    }
    json_t *fields = json_pack("{sO,so*}", "command", words, "cut", is_cut ? json_true() : NULL);
    return fields ? keeper_record(running, "command", fields) : failure_memory();
}

status command_record_write(keeper *running, char *const *words) {
    keeper_facts known = keeper_get_facts(running);
    CLEANUP(command_line_free) command_line line = {0};
    TRY(command_line_read(&line, words));
    TRY(mark_values(&line, &known));
    mark_patterns(&line, policy_get_settings(known.rules->policy));
    labelled_find(line.words, line.count, mark, &line);
    return write_record(&line, running);
}
