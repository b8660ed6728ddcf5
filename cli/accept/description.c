#include "cli/accept/description.h"

#include "base/os/terminal.h"
#include "config/presets.h"
#include "config/rule_files.h"
#include "config/warnings.h"
#include "proxy/policy/rule_line.h"
#include "reader/difference.h"

// Each goes around the note's subject.
static const struct {
    const char *before, *after;
} sentences[NOTE_KINDS] = {
    [NOTE_SECRET] = {"The project needs the secret ", "."},
    [NOTE_QUIET] = {"Traffic to ", " is left out of summaries."},
    [NOTE_WIDE] = {"", " covers many hosts, which strangers may own."},
    [NOTE_FOREIGN] = {"A stranger's credentials may be sent to ", "."},
    [NOTE_UNREAD] = {"stile does not read what is sent to ", "."},
    [NOTE_PRIVATE] = {"", " may lead to your own machine or a private network."},
    [NOTE_POSTGRES] = {"stile logs in to the database at ", " with your password."},
    [NOTE_SSH] = {"Your ssh keys log in to ", "."},
    [NOTE_READ] = {"The command can read ", ", even if it is hidden by default."},
    [NOTE_WRITE] = {"The command can change ", " for real, even if it is hidden or held by default."},
};

static void put_note(const rules_note *about, const char *before, slice subject, slice after, buffer *out) {
    buffer_printf(out, "  line %u: %s", about->number, before);
    terminal_escape(subject, out);
    terminal_escape(after, out);
    buffer_put_byte(out, '\n');
}

static status describe_host(const rules_note *about, const policy *rules, buffer *out) {
    host name;
    TRY(host_parse(about->subject, &name));
    OWNED(json_decref) json_t *warnings = warnings_about(rules, &name);
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        char named[sizeof name.text + 2];
        text_format(named, sizeof named, "%s: ", name.text);
        put_note(about, named, json_member_text(json_array_get(warnings, i), "text"), SLICE(""), out);
    }
    return warnings ? STATUS_OK : failure_memory();
}

static bool has_keyword(slice text, const char *keywords) {
    for (line_parts parts; text.length;)
        if (line_split(slice_cut(&text, '\n'), &parts) == STATUS_OK && parts.keyword.length &&
            slice_list_has(slice_of(keywords), parts.keyword))
            return true;
    return false;
}

static status describe_preset(const proposal *shown, const rules_note *about, buffer *out) {
    static const struct {
        const char *keywords, *effect;
    } effects[] = {
        {"login", " lets the command use that agent's login."},
        {"read,write,state,history", " opens files in your home folder."},
        {"registry", " allows the registries in your own settings, private ones too."},
    };
    preset found;
    if (preset_find(about->subject, &found))
        return failure(STATUS_INVALID, "%s:%u: %s", shown->path.text, about->number, status_message());
    for (size_t i = 0; i < COUNT(effects); i++)
        if (has_keyword(found.text, effects[i].keywords))
            put_note(about, "The preset ", slice_of(found.name), slice_of(effects[i].effect), out);
    return STATUS_OK;
}

// The copy is left out: it may be what no longer loads, and is no measure of what the owner trusts.
static status load_own_rules(home where, rule_files *out) {
    where.accepted_rules.text[0] = '\0';
    return rule_files_load_incomplete(&where, out);
}

static status describe_openings(const proposal *shown, buffer *out) {
    CLEANUP(rule_files_free) rule_files own = {0};
    TRY(load_own_rules(*shown->home, &own));
    // What opens the most comes last, so that harmless lines cannot push it off the screen.
    for (note_kind kind = NOTE_SECRET; kind < NOTE_KINDS; kind++) {
        for (size_t i = 0; i < shown->rules.note_count; i++) {
            const rules_note *each = &shown->rules.notes[i];
            if (each->kind != kind || proposal_text_has(shown->accepted, each->line))
                continue;
            if (sentences[kind].before)
                put_note(each, sentences[kind].before, each->subject, slice_of(sentences[kind].after), out);
            else
                TRY(kind == NOTE_HOST ? describe_host(each, own.policy, out)
                                      : describe_preset(shown, each, out));
        }
    }
    return STATUS_OK;
}

static void describe_lost_limits(const proposal *shown, buffer *out) {
    for (slice rest = shown->accepted; rest.length;) {
        slice line = slice_cut(&rest, '\n'), words = line, keyword = slice_next_word(&words);
        bool opens = slice_list_has(SLICE("allow,read,write,secret,version"), keyword);
        if (opens || !keyword.length || *keyword.data == '#' || proposal_text_has(shown->rules.text, line))
            continue;
        buffer_put_text(out, "  It no longer has: ");
        terminal_escape_line(slice_trim(line), out);
        buffer_put_byte(out, '\n');
    }
}

static size_t count_changes(slice text, slice other) {
    size_t count = 0;
    for (line_parts parts; text.length;) {
        slice line = slice_cut(&text, '\n');
        count +=
            line_split(line, &parts) == STATUS_OK && parts.keyword.length && !proposal_text_has(other, line);
    }
    return count;
}

status description_write(const proposal *shown, buffer *out) {
    slice text = shown->rules.text;
    terminal_escape(slice_of(shown->path.text), out);
    buffer_put_text(out, !shown->is_there  ? " is gone. You accepted:\n"
                         : shown->has_copy ? " differs from what you accepted:\n"
                                           : " has rules for this project:\n");
    if (shown->has_copy)
        TRY(difference_describe(NULL, shown->accepted, text, out));
    for (unsigned number = 1; !shown->has_copy && text.length; number++) {
        buffer_printf(out, "%4u  ", number);
        terminal_escape_line(slice_cut(&text, '\n'), out);
        buffer_put_byte(out, '\n');
    }
    // Blank lines could push a rule off the screen, so the count comes after them.
    CLEANUP(buffer_free) buffer notes = {0};
    describe_lost_limits(shown, &notes);
    TRY(describe_openings(shown, &notes));
    buffer_printf(out, "Lines that count: %zu added, %zu removed.%s\n%s",
                  count_changes(shown->rules.text, shown->accepted),
                  count_changes(shown->accepted, shown->rules.text),
                  buffer_length(&notes) ? " Take note:" : "", buffer_text(&notes));
    TRY(buffer_status(&notes));
    return buffer_status(out);
}
