#include "reader/repository_rules.h"

#include "reader/reader.h"

#include <stdlib.h>

enum { NOTE_SIZE_MIN = 9 }; // when packed

// The notes come in the order of their lines.
static status unpack_notes(repository_rules *self, unpacker *from) {
    self->notes = calloc(from->rest.length / NOTE_SIZE_MIN + 1, sizeof *self->notes);
    if (!self->notes)
        return failure_memory();
    slice rest = self->text, line = {0};
    for (unsigned reached = 0; from->rest.length;) {
        uint64_t kind = unpack_number(from, 1), number = unpack_number(from, 4);
        slice subject = unpack_slice(from);
        for (; reached < number && rest.length; reached++)
            line = slice_cut(&rest, '\n');
        if (from->failed || kind >= NOTE_KINDS || !number || number != reached)
            return reader_reject();
        self->notes[self->note_count++] = (rules_note){(note_kind)kind, line, reached, subject};
    }
    return STATUS_OK;
}

status repository_rules_unpack(repository_rules *self) {
    unpacker from = {.rest = buffer_view(&self->records)};
    self->style.marked = unpack_number(&from, 1);
    self->style.crlf = unpack_number(&from, 1);
    self->text = unpack_slice(&from);
    if (from.failed || slice_contains(self->text, '\r') ||
        (self->text.length && !slice_ends_with(self->text, SLICE("\n"))))
        return reader_reject();
    return unpack_notes(self, &from);
}

status repository_rules_read(const char *path, slice saved, repository_rules *out) {
    TRY(reader_ask(NULL, READ_REPOSITORY_RULES, (slice[]){saved, slice_of(path)}, 2, &out->records));
    return repository_rules_unpack(out);
}

void repository_rules_free(repository_rules *self) {
    buffer_free(&self->records);
    free(self->notes);
    *self = (repository_rules){0};
}

bool repository_rule_opens(const rule *found, note_kind kind) {
    target_kind about = found->target.kind;
    const bool applies[NOTE_KINDS] = {
        [NOTE_QUIET] = found->quiet,
        [NOTE_MASK] = found->mask,
        [NOTE_WIDE] = found->broad || about == TARGET_PATTERN || about == TARGET_RANGE ||
                      target_is_broad(&found->target),
        [NOTE_HOSTED] = found->action == VERDICT_ALLOW && found->limits.values[LIMIT_HOSTED],
        [NOTE_FOREIGN] = found->foreign,
        [NOTE_UNREAD] = (found->tunnel || found->raw) && !found->ssh && !found->postgres,
        [NOTE_PRIVATE] = found->private,
        [NOTE_POSTGRES] = found->postgres,
        [NOTE_SSH] = found->ssh,
    };
    // An `ask` rule opens as much as an `allow`, once it is answered. A quiet denial hides what was tried.
    return applies[kind] && (found->action != VERDICT_DENY || kind == NOTE_QUIET);
}
