#include "cli/accept/notes.h"

#include "base/os/path_variable.h"
#include "base/os/terminal.h"
#include "config/presets.h"
#include "config/rule_files.h"
#include "config/warnings.h"
#include "proxy/policy/rule_line.h"

// Each goes around the note's subject.
static const struct {
    const char *before, *after;
} sentences[NOTE_KINDS] = {
    [NOTE_SENDING] = {"Your own rules limit what is sent to ", ", and this line may allow more."},
    [NOTE_QUIET] = {"Traffic to ",
                    " is left out of summaries, and --fail-on-deny does not count its refusals."},
    [NOTE_MASK] = {"A guarded value on its way to ", " is blanked out, and the request is not refused."},
    [NOTE_WIDE] = {"", " covers many hosts, which strangers may own."},
    [NOTE_HOSTED] = {"The model at ", " may use hosted tools, which can reach other hosts."},
    [NOTE_FOREIGN] = {"A stranger's credentials may be sent to ", "."},
    [NOTE_UNREAD] = {"stile does not read what is sent to ", "."},
    [NOTE_PRIVATE] = {"", " may lead to your own machine or a private network."},
    [NOTE_POSTGRES] = {"stile logs in to the database at ", " with your password."},
    [NOTE_SSH] = {"Your ssh keys log in to ", "."},
    [NOTE_READ] = {"The command can read ", ", even in a folder that you or stile hide."},
    [NOTE_WRITE] = {"The command can change ", " for real, even in a folder that you or stile hide or hold."},
};

typedef struct {
    const proposal *shown;
    const policy *own; // the owner's rules, without the copy
    const rules_note *note;
    buffer *out;
} writer;

static void put_note(const writer *self, const char *before, slice subject, const char *after) {
    buffer_printf(self->out, "  line %u: %s", self->note->number, before);
    terminal_escape(subject, self->out);
    terminal_escape(slice_of(after), self->out);
    buffer_put_byte(self->out, '\n');
}

static void put_sentence(const writer *self, note_kind kind, slice subject) {
    put_note(self, sentences[kind].before, subject, sentences[kind].after);
}

static status describe_host(const writer *self) {
    host name;
    TRY(host_parse(self->note->subject, &name));
    OWNED(json_decref) json_t *warnings = warnings_about(self->own, &name);
    char named[sizeof name.text + 2];
    text_format(named, sizeof named, "%s: ", name.text);
    for (size_t i = 0; i < json_array_size(warnings); i++)
        put_note(self, named, json_member_text(json_array_get(warnings, i), "text"), "");
    return warnings ? STATUS_OK : failure_memory();
}

// A request needs only one `allow` rule, so a plain one undoes the limits of another.
static status describe_sending(const writer *self) {
    slice subject = self->note->subject;
    bool is_wildcard = slice_skip(&subject, SLICE("*"));
    host name;
    TRY(host_parse(slice_after(subject, is_wildcard), &name));
    size_t cursor = 0;
    for (const rule *each; (each = policy_next_rule(self->own, &cursor));) {
        bool overlaps = target_has_host(&each->target, &name, MATCH_TO_RESTRICT) ||
                        (is_wildcard && (slice_ends_with(each->target.name, subject) ||
                                         slice_equal(each->target.name, host_view(&name))));
        if (each->action != VERDICT_ALLOW || !rule_is_scoped(each) || !overlaps)
            continue;
        put_sentence(self, NOTE_SENDING, self->note->subject);
        break;
    }
    return STATUS_OK;
}

// A variable could lead anywhere, whatever its default says.
static status describe_path(const writer *self) {
    file_path path;
    TRY(path_variable_expand(self->note->subject, 0, &path));
    put_sentence(self, self->note->kind, slice_of(path.text));
    return STATUS_OK;
}

// What is less than a wide target is left out: presets use those options for telemetry and prompts.
static status describe_preset_line(const writer *self, const line_parts *line) {
    verdict action = VERDICT_DENY;
    CLEANUP(rule_line_free) rule_line parsed = {0};
    TRY(verdict_parse(line->keyword, &action) ? rule_line_parse(action, line->arguments, &parsed)
                                              : STATUS_OK);
    for (size_t i = 0; i < parsed.count; i++)
        for (note_kind kind = NOTE_WIDE; kind < NOTE_KINDS; kind++)
            if (repository_rule_opens(&parsed.items[i].rule, kind))
                put_sentence(self, kind, slice_of(parsed.items[i].rule.target.text));
    return STATUS_OK;
}

static status describe_preset(const writer *self) {
    static const struct {
        const char *keywords, *effect;
    } effects[] = {
        {"login", " lets the command use that agent's login."},
        {"read,write,state,history", " opens files in your home folder."},
        {"registry", " allows the registries in your own settings, private ones too."},
    };
    preset found;
    if (preset_find(self->note->subject, &found))
        return failure(STATUS_INVALID, "%s:%u: %s", self->shown->path.text, self->note->number,
                       status_message());
    bool has[COUNT(effects)] = {0};
    for (slice rest = found.text; rest.length;) {
        line_parts line;
        TRY(line_split(slice_cut(&rest, '\n'), &line));
        TRY(describe_preset_line(self, &line));
        for (size_t i = 0; i < COUNT(effects) && line.keyword.length; i++)
            has[i] |= slice_list_has(slice_of(effects[i].keywords), line.keyword);
    }
    for (size_t i = 0; i < COUNT(effects); i++)
        if (has[i])
            put_note(self, "The preset ", slice_of(found.name), effects[i].effect);
    return STATUS_OK;
}

static status describe(const writer *self) {
    static status (*const describers[NOTE_KINDS])(const writer *) = {
        [NOTE_SENDING] = describe_sending, [NOTE_HOST] = describe_host,  [NOTE_PRESET] = describe_preset,
        [NOTE_READ] = describe_path,       [NOTE_WRITE] = describe_path,
    };
    if (describers[self->note->kind])
        return describers[self->note->kind](self);
    put_sentence(self, self->note->kind, self->note->subject);
    return STATUS_OK;
}

status notes_write(const proposal *shown, buffer *out) {
    // The copy is left out: it may be what no longer loads, and is no measure of what the owner trusts.
    home where = *shown->home;
    where.accepted_rules.text[0] = '\0';
    CLEANUP(rule_files_free) rule_files own = {0};
    TRY(rule_files_load_incomplete(&where, &own));
    for (note_kind kind = NOTE_SENDING; kind < NOTE_KINDS; kind++) {
        for (size_t i = 0; i < shown->rules.note_count; i++) {
            const rules_note *each = &shown->rules.notes[i];
            if (each->kind == kind && !proposal_text_has(shown->accepted, each->line))
                TRY(describe(&(writer){shown, own.policy, each, out}));
        }
    }
    return buffer_status(out);
}
