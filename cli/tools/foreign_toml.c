// The settings of Codex: as much of TOML as a `domains` table needs, as a section or inline.
#include "cli/tools/foreign_list.h"

static slice unquote(slice text) {
    text = slice_trim(text);
    bool is_quoted = text.length >= 2 && slice_contains(SLICE("\"'"), text.data[0]) &&
                     text.data[text.length - 1] == text.data[0];
    return is_quoted ? (slice){text.data + 1, text.length - 2} : text;
}

static status take_pair(slice pair, const foreign_reader *reader) {
    slice pattern = unquote(slice_cut(&pair, '=')), verdict = unquote(pair);
    if (!pattern.length)
        return STATUS_OK;
    if (!slice_is(verdict, "allow") && !slice_is(verdict, "deny"))
        return failure(STATUS_INVALID, "each of its domains must be \"allow\" or \"deny\"");
    return reader->take(reader->context,
                        &(foreign_entry){.allows = slice_is(verdict, "allow"), .pattern = pattern});
}

static slice take_line(slice *text) {
    slice line = slice_cut(text, '\n');
    return slice_trim(slice_cut(&line, '#'));
}

static slice find_default_profile(slice text) {
    while (text.length) {
        slice value = take_line(&text);
        if (slice_is(slice_trim(slice_cut(&value, '=')), "default_permissions"))
            return unquote(value);
    }
    return SLICE("");
}

// To merge profiles would give each the hosts of the others.
static status choose(slice section, slice *chosen, bool is_named, bool *counts) {
    if (!slice_skip(&section, SLICE("[permissions.")))
        return failure(STATUS_INVALID, "it has domains outside [permissions.NAME.network]");
    slice profile = unquote(slice_cut(&section, '.'));
    *chosen = chosen->length ? *chosen : profile;
    *counts = slice_equal(profile, *chosen);
    return *counts || is_named
               ? STATUS_OK
               : failure(STATUS_INVALID, "it has several profiles; name one in default_permissions");
}

status foreign_toml_read(slice text, const foreign_reader *reader) {
    slice chosen = find_default_profile(text), section = {0};
    bool is_named = chosen.length;
    while (text.length) {
        slice line = take_line(&text), value = line, key = slice_trim(slice_cut(&value, '='));
        section = slice_starts_with(line, SLICE("[")) ? line : section;
        bool is_inline = slice_is(key, "domains"), counts = false;
        if (slice_is(key, "extends") && !slice_starts_with(unquote(value), SLICE(":")))
            reader->remark(reader->context, "a profile extends another, whose domains are not read");
        if (!is_inline && slice_ends_with(key, SLICE("domains")))
            return failure(STATUS_INVALID, "stile reads its domains only from a table named `domains`");
        if (!line.length || line.data == section.data ||
            !(is_inline || slice_ends_with(section, SLICE(".domains]"))))
            continue;
        TRY(choose(section, &chosen, is_named, &counts));
        value = slice_trim(value);
        if (is_inline && !(slice_skip(&value, SLICE("{")) && slice_ends_with(value, SLICE("}"))))
            return failure(STATUS_INVALID, "an inline `domains` table must be on one line");
        for (slice pairs = is_inline ? slice_head(value, value.length - 1) : line; counts && pairs.length;)
            TRY(take_pair(slice_cut(&pairs, ','), reader));
    }
    return STATUS_OK;
}
