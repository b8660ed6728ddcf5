#include "reader/process/repository_lines.h"

#include "base/pack.h"
#include "base/utf8.h"
#include "proxy/policy/policy.h"
#include "proxy/policy/rule_line.h"
#include "reader/repository_rules.h"
#include "vault/secret/admission.h"

typedef struct {
    const char *path;
    policy *policy;
    size_t rule_cursor;
    unsigned number;
    buffer *out;
} survey;

static void note(const survey *self, note_kind kind, slice subject) {
    pack_number(self->out, 1, kind);
    pack_number(self->out, 4, self->number);
    pack_slice(self->out, subject);
}

static void note_rule(const survey *self, const rule *found) {
    const target *about = &found->target;
    for (note_kind kind = NOTE_SENDING; kind < NOTE_KINDS; kind++)
        if (repository_rule_opens(found, kind))
            note(self, kind, slice_of(about->text));
    if (found->action == VERDICT_DENY || about->kind == TARGET_PATTERN)
        return;
    address_text address = address_format(&about->network);
    slice name = about->name.length ? about->name : slice_of(address.text), whole = slice_of(about->text);
    note(self, NOTE_HOST, name);
    if (found->action == VERDICT_ALLOW && !(rule_only_reads(found) && found->no_body))
        note(self, NOTE_SENDING, about->kind == TARGET_SUBDOMAINS ? slice_cut(&whole, ':') : name);
}

static status note_named(const survey *self, policy_file named) {
    if (named.kind == POLICY_FILE_WRITABLE || named.kind == POLICY_FILE_READABLE)
        note(self, named.kind == POLICY_FILE_WRITABLE ? NOTE_WRITE : NOTE_READ, named.path);
    for (slice name; named.kind == POLICY_FILE_PRESETS && (name = policy_take_name(&named.path)).length;)
        note(self, NOTE_PRESET, name);
    for (slice name; named.kind == POLICY_FILE_SECRETS && (name = policy_take_name(&named.path)).length;) {
        OWNED(free) char *text = text_copy(name);
        TRY(text ? admit_name(text) : failure_memory());
    }
    return STATUS_OK;
}

// What the owner reads must be what the line means. A comment means nothing, and is shown with escapes.
static status check_visible(slice text) {
    for (int32_t character; text.length;)
        if ((character = utf8_take(&text)) != '\t' && !utf8_is_printable(character))
            return failure(STATUS_INVALID, character == UTF8_INVALID
                                               ? "the line is not UTF-8; save the file as UTF-8"
                                               : "the line has an invisible character; remove it");
    return STATUS_OK;
}

static status check_form(slice line) {
    line_parts parts;
    TRY(line_split(line, &parts));
    TRY(check_visible(parts.keyword));
    TRY(check_visible(parts.arguments));
    return policy_check_for_repository(line);
}

static status blame(const survey *self, status result) {
    return result ? failure(result, "%s:%u: %s", self->path, self->number, status_message()) : STATUS_OK;
}

static status take_line(survey *self, slice line) {
    TRY(blame(self, check_form(line)));
    policy_file named;
    TRY(policy_read_line(self->policy, self->path, self->number, line, &named));
    for (const rule *each; (each = policy_next_rule(self->policy, &self->rule_cursor));)
        note_rule(self, each);
    return blame(self, note_named(self, named));
}

status repository_lines_pack(slice saved, slice path, buffer *out) {
    CLEANUP(buffer_free) buffer decoded = {0}, text = {0}, name = {0};
    text_style style = {0};
    buffer_put(&name, path);
    if (text_file_decode(saved, &decoded, &style))
        return failure(STATUS_INVALID, "%s: %s", buffer_text(&name), status_message());
    text_file_put_plain_spaces(buffer_view(&decoded), &text);
    if (buffer_length(&text) && !slice_ends_with(buffer_view(&text), SLICE("\n")))
        buffer_put_byte(&text, '\n');
    TRY(buffer_status(&text));
    pack_number(out, 1, style.marked);
    pack_number(out, 1, style.crlf);
    pack_slice(out, buffer_view(&text));
    OWNED(policy_free) policy *rules = NULL;
    TRY(policy_new(&rules));
    survey self = {buffer_text(&name), rules, .number = 1, .out = out};
    for (slice rest = buffer_view(&text); rest.length; self.number++)
        TRY(take_line(&self, slice_cut(&rest, '\n')));
    return STATUS_OK;
}
