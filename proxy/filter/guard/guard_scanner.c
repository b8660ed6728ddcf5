#include "proxy/filter/guard/guard_scanner.h"

#include "proxy/filter/guard/blocks.h"
#include "proxy/filter/guard/decodings.h"
#include "vault/match/scan.h"
#include "vault/match/spellings.h"

// One reading of a text, being searched.
typedef struct {
    guard_scanner *scanner;
    bool in_body, has_seen_core;
    bool takes_blocks, has_seen_block;
    reading text;
    buffer painted; // empty until a needle is found
} search;

static slice text_of(const search *self) {
    return (slice){self->text.data, self->text.length};
}

static void note_guarded(guard_scanner *self, const char *name) {
    self->culprit = name;
    self->edits++;
    if (self->notes)
        outbound_note(&self->notes->guarded, name);
}

void guard_scanner_note_value(guard_scanner *self, const secret *item) {
    self->value = item;
    self->edits++;
    if (self->notes)
        outbound_note(&self->notes->found, item->name);
}

// Overwrites a match in a copy of the text, since it may overlap another match that is yet to be found.
static void paint(search *self, const scan_match *match) {
    if (!buffer_length(&self->painted))
        buffer_put(&self->painted, text_of(self));
    if (!self->painted.failed)
        scan_paint(match, buffer_edit(&self->painted), self->text.length);
}

typedef struct {
    size_t start, end;
    bool is_covered;
} stretch;

static void note_cover(void *context, const scan_match *value) {
    stretch *part = context;
    part->is_covered |= value->start <= part->start && value->end >= part->end;
}

// Whether a match lies within a whole value from the vault. Such a value is replaced by its
// stand-in, so the guard need not refuse it.
static bool is_within_value(const search *self, const scan_match *match) {
    const needle_set *values = credentials_values(self->scanner->guard->secrets);
    size_t reach = needle_set_shape(values)->longest * SCAN_ESCAPE_MAX;
    size_t from = match->start - size_min(match->start, reach);
    stretch part = {match->start - from, match->end - from, false};
    slice around = slice_after(slice_head(text_of(self), match->start + reach), from);
    return scan_text(values, around, note_cover, &part) == STATUS_OK && part.is_covered;
}

static void on_part(void *context, const scan_match *match) {
    search *self = context;
    bool is_block = match->needle->bytes_before > 0;
    self->has_seen_block |= is_block;
    if ((is_block && !self->takes_blocks) || is_within_value(self, match))
        return;
    scan_match wide = *match;
    if (!self->text.has_escapes) // or it could take the letter of one
        blocks_widen(match->needle, text_of(self), &wide.start, &wide.end);
    paint(self, &wide);
    note_guarded(self->scanner, match->needle->owner);
}

static void on_value(void *context, const scan_match *match) {
    paint(context, match);
    guard_scanner_note_value(((search *)context)->scanner, match->needle->owner);
}

static void note_found(void *context, const needle *found, size_t offset) {
    (void)found, (void)offset;
    *(bool *)context = true;
}

// Decoding can garble the edges of a needle, but never its core (vault/match/needles.h). A line with escapes
// is visited decoded first, so its raw form needs the slower scan only if a core was seen.
static status search_needles(search *self, const needle_set *needles, scan_visitor *visit) {
    if (self->text.is_decoded && !self->has_seen_core) {
        needle_set_search_cores(needles, text_of(self), note_found, &self->has_seen_core);
        if (!self->has_seen_core)
            return STATUS_OK;
    }
    status result = STATUS_OK;
    if (self->text.has_escapes && self->has_seen_core)
        result = scan_text(needles, text_of(self), visit, self);
    else
        scan_plain(needles, text_of(self), visit, self);
    result = result ? result : buffer_status(&self->painted);
    bytes_copy(self->text.data, self->text.length, buffer_view(&self->painted));
    buffer_free(&self->painted);
    return result;
}

static void keep_last_end(void *context, const needle *found, size_t offset) {
    *(size_t *)context = size_max(*(size_t *)context, offset + found->text.length);
}

// How much of a pattern's match is a stand-in or a value, which the guard leaves alone. A stand-in counts
// even if the end of the text cuts it. A value must be whole, or an agent could guess it a byte at a time.
static size_t vault_length(const guard *by, slice match) {
    size_t end = 0;
    needle_set_search(credentials_standins(by->secrets), match, keep_last_end, &end);
    needle_set_search(credentials_values(by->secrets), match, keep_last_end, &end);
    return end || slice_find(buffer_view(&by->standins), match) == SLICE_NOWHERE ? end : match.length;
}

// Moves `*offset` past the next match.
static status try_pattern(search *self, const guard_pattern *tried, size_t *offset) {
    slice match;
    status result = pattern_find(tried->code, text_of(self), *offset, &match);
    if (result == STATUS_TOO_LARGE)
        return failure(result, "%s took too long", tried->name);
    TRY(result);
    size_t start = (size_t)(match.data - self->text.data), exempt = vault_length(self->scanner->guard, match);
    *offset = size_max(start + (exempt ? exempt : match.length), *offset + 1);
    if (exempt || !match.length)
        return STATUS_OK;
    for (size_t i = start; i < start + match.length; i++)
        if (self->text.data[i] != '\r' && self->text.data[i] != '\n')
            self->text.data[i] = SPELLING_PADDING;
    note_guarded(self->scanner, tried->name);
    return STATUS_OK;
}

static status on_prefix(void *context, size_t number, size_t offset) {
    search *self = context;
    status result = try_pattern(self, self->scanner->guard->patterns[number], &offset);
    return result == STATUS_NOT_FOUND ? STATUS_OK : result;
}

static status search_reading(void *context, reading shown) {
    search *self = context;
    const guard *by = self->scanner->guard;
    self->text = shown;
    // In a head, the other spellings of a value are for outbound.c to judge.
    if (self->in_body ? shown.is_decoded : shown.is_from_hex)
        TRY(search_needles(self, credentials_values(by->secrets), on_value));
    if (!shown.has_escapes)
        TRY(prefix_set_search(&by->prefixes, text_of(self), on_prefix, self));
    TRY(search_needles(self, by->parts, on_part));
    for (size_t i = by->shipped_count; i < by->pattern_count; i++) {
        status result = STATUS_OK;
        for (size_t offset = 0; offset < shown.length && !result;)
            result = try_pattern(self, by->patterns[i], &offset);
        TRY(result == STATUS_NOT_FOUND ? STATUS_OK : result);
    }
    return STATUS_OK;
}

typedef struct {
    guard_scanner *scanner;
    char *text;
    bool in_body;
} sweeping;

static status sweep_stretch(void *context, size_t start, size_t end) {
    const sweeping *self = context;
    search looking = {.scanner = self->scanner, .in_body = self->in_body};
    reader through = {search_reading, &looking, &self->scanner->edits};
    reading text = {.data = self->text + start, .length = end - start};
    TRY(decodings_visit(&through, text));
    // Blocks come last, since a secret with one of them blanked could no longer be found whole.
    looking.takes_blocks = true;
    return looking.has_seen_block ? decodings_visit(&through, text) : STATUS_OK;
}

static bool has_needle(const needle_set *needles, slice text) {
    bool is_found = false;
    needle_set_search(needles, text, note_found, &is_found);
    return is_found;
}

static status sweep(guard_scanner *self, char *text, size_t length, bool in_body) {
    const guard *by = self->guard;
    sweeping whole = {self, text, in_body};
    TRY(in_body && by->can_skim && !has_needle(by->parts, (slice){text, length})
            ? skim_visit(&by->skim, (slice){text, length}, sweep_stretch, &whole)
            : sweep_stretch(&whole, 0, length));
    return self->culprit && !self->masks ? failure(STATUS_REFUSED, "it holds something guarded") : STATUS_OK;
}

status guard_scanner_sweep_body(guard_scanner *self, char *text, size_t length) {
    return sweep(self, text, length, true);
}

static status sweep_part(guard_scanner *self, http_head *head, slice *part, buffer *copy) {
    size_t before = self->edits;
    buffer_clear(copy);
    buffer_put(copy, *part);
    TRY(buffer_status(copy));
    TRY(sweep(self, buffer_edit(copy), part->length, false));
    return self->edits == before ? STATUS_OK : arena_copy(&head->memory, buffer_view(copy), part);
}

status guard_scanner_sweep_head(guard_scanner *self, http_head *head) {
    if (!self->guard->is_on)
        return STATUS_OK;
    CLEANUP(buffer_free) buffer copy = {0};
    TRY(sweep_part(self, head, &head->method, &copy));
    TRY(sweep_part(self, head, &head->path, &copy));
    for (size_t i = 0; i < head->field_count; i++) {
        TRY(sweep_part(self, head, &head->fields[i].name, &copy));
        TRY(sweep_part(self, head, &head->fields[i].value, &copy));
    }
    return STATUS_OK;
}

status guard_scanner_blame_archive(guard_scanner *self, const guard_scanner *inner, const char *archive) {
    self->culprit = inner->culprit;
    self->value = inner->value;
    self->archive = archive;
    return failure(STATUS_REFUSED, "%s in it holds something guarded", archive);
}

status guard_scanner_refuse(const guard_scanner *self, status result, refusal *why) {
    if (result == STATUS_OK || result == STATUS_NO_MEMORY)
        return result;
    if (self->archive)
        return refusal_set(
            why, REASON_GUARDED, "it holds something that is guarded, from %s%s, in %s; take that out of %s",
            self->culprit ? "" : "the secret ", self->culprit ? self->culprit : self->value->name,
            self->archive,
            strcmp(self->archive, GUARD_IN_PACK) == 0 ? "every commit that is pushed" : "the archive");
    if (self->culprit && !self->masks)
        return refusal_set(why, REASON_GUARDED, "it holds something that is guarded, from %s", self->culprit);
    return refusal_set(why, REASON_UNREADABLE_REQUEST, "it could not be checked for secrets: %s",
                       status_message());
}

static void keep_owner(void *context, const needle *found, size_t offset) {
    (void)offset;
    *(const char **)context = found->owner;
}

const char *guard_scanner_check_host(const guard *by, const host *name) {
    char joined[HOST_MAX];
    size_t length = 0;
    for (size_t i = 0; i < name->length; i++)
        if (name->text[i] != '.')
            joined[length++] = name->text[i];
    guard_scanner looking = {.guard = by, .masks = true};
    needle_set_search(by->in_hosts, (slice){joined, length}, keep_owner, &looking.culprit);
    if (!by->is_on || looking.culprit)
        return looking.culprit;
    host dotted = *name;
    if (sweep(&looking, dotted.text, dotted.length, false) || sweep(&looking, joined, length, false))
        return "a pattern that took too long";
    return looking.culprit ? looking.culprit : looking.edits ? "a secret" : NULL;
}

slice guard_scanner_conceal(const guard *by, slice text, buffer *storage) {
    slice shown = text;
    if (scan_redact(credentials_values(by->secrets), text, storage, &shown))
        return SLICE("");
    if (!by->is_on || !text.length)
        return shown;
    if (shown.data == text.data)
        buffer_put(storage, text);
    status result = sweep(&(guard_scanner){.guard = by, .masks = true}, buffer_edit(storage),
                          buffer_length(storage), true);
    return result ? SLICE("") : buffer_view(storage);
}
