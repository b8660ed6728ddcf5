// The settings of Claude Code, sandbox-runtime, Cursor and Copilot.
#include "cli/tools/foreign_list.h"

static const struct {
    const char *place, *allowed, *denied; // `place` is a path of members
    wildcard_meaning wildcard;
} lists[] = {
    {"sandbox network", "allowedDomains", "deniedDomains", WILDCARD_SUBDOMAINS},
    {"network", "allowedDomains", "deniedDomains", WILDCARD_SUBDOMAINS},
    {"networkPolicy", "allow", "deny", WILDCARD_UNSURE},
    {"sandbox userPolicy network", "allowedHosts", "blockedHosts", WILDCARD_UNSURE},
};

static size_t length_of_comment(slice text) {
    if (slice_starts_with(text, SLICE("//")))
        return size_min(slice_find_byte(text, '\n'), text.length);
    size_t end =
        slice_starts_with(text, SLICE("/*")) ? slice_find(slice_after(text, 2), SLICE("*/")) : SLICE_NOWHERE;
    return end == SLICE_NOWHERE ? 0 : end + 4;
}

// Blanks out comments and trailing commas, so that a mistake is still reported at its own line.
static void make_strict(char *text, size_t length) {
    size_t comma = SLICE_NOWHERE;
    for (size_t at = 0; at < length; at++) {
        for (size_t end = at + length_of_comment((slice){text + at, length - at}), i = at; i < end; i++)
            text[i] = text[i] == '\n' ? '\n' : ' ';
        if ((text[at] == '}' || text[at] == ']') && comma != SLICE_NOWHERE)
            text[comma] = ' ';
        if (!slice_contains(SLICE(" \t\n"), text[at]))
            comma = text[at] == ',' ? at : SLICE_NOWHERE;
        if (text[at] == '"')
            for (at++; at < length && text[at] != '"'; at++)
                at += text[at] == '\\';
    }
}

static status take_all(const json_t *array, foreign_entry entry, const foreign_reader *reader) {
    if (array && !json_is_array(array))
        return failure(STATUS_INVALID, "a list of hosts in it is not an array");
    for (size_t i = 0; i < json_array_size(array); i++) {
        entry.pattern = json_view(json_array_get(array, i));
        if (entry.only_reads && !(slice_skip(&entry.pattern, SLICE("WebFetch(domain:")) &&
                                  slice_ends_with(entry.pattern, SLICE(")"))))
            continue;
        entry.pattern.length -= entry.only_reads;
        TRY(reader->take(reader->context, &entry));
    }
    return STATUS_OK;
}

status foreign_json_read(slice text, const foreign_reader *reader) {
    CLEANUP(buffer_free) buffer strict = {0};
    buffer_put(&strict, text);
    make_strict(buffer_edit(&strict), buffer_length(&strict));
    OWNED(json_decref) json_t *settings = NULL;
    TRY(json_parse(buffer_view(&strict), &settings));
    for (size_t i = 0; i < COUNT(lists); i++) {
        const json_t *holder = settings;
        for (slice path = slice_of(lists[i].place), name; (name = slice_next_word(&path)).length;)
            holder = json_member_get(holder, name);
        const json_t *allowed = json_object_get(holder, lists[i].allowed);
        TRY(take_all(allowed, (foreign_entry){.allows = true, .wildcard = lists[i].wildcard}, reader));
        TRY(take_all(json_object_get(holder, lists[i].denied), (foreign_entry){.wildcard = lists[i].wildcard},
                     reader));
        if (slice_is(json_member_text(holder, "default"), "allow") ||
            (holder && strcmp(lists[i].allowed, "allowedHosts") == 0 && !json_array_size(allowed)))
            reader->remark(reader->context,
                           "it allows every host that is not denied, which stile never does");
    }
    const json_t *permissions = json_object_get(settings, "permissions");
    TRY(take_all(json_object_get(permissions, "allow"), (foreign_entry){.allows = true, .only_reads = true},
                 reader));
    return take_all(json_object_get(permissions, "deny"), (foreign_entry){.only_reads = true}, reader);
}
