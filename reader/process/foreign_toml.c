// The settings of Codex: as much of TOML as a `domains` table needs, as a section or inline.
#include "reader/process/foreign_list.h"

enum { PROFILES_MAX = 16 };

static slice unquote(slice text) {
    text = slice_trim(text);
    bool is_quoted = text.length >= 2 && slice_contains(SLICE("\"'"), text.data[0]) &&
                     text.data[text.length - 1] == text.data[0];
    return is_quoted ? (slice){text.data + 1, text.length - 2} : text;
}

static slice take_line(slice *text) {
    slice line = slice_cut(text, '\n');
    return slice_trim(slice_cut(&line, '#'));
}

static slice profile_of(slice section) {
    return slice_skip(&section, SLICE("[permissions."))
               ? unquote(slice_take(&section,
                                    size_min(slice_find_byte(section, '.'), slice_find_byte(section, ']'))))
               : SLICE("");
}

// The value of the first line with this key in one profile, or in the whole file if `profile` is empty.
static slice find_value(slice text, slice profile, const char *key) {
    for (slice section = {0}; text.length;) {
        slice value = take_line(&text);
        section = slice_starts_with(value, SLICE("[")) ? value : section;
        if (slice_is(slice_trim(slice_cut(&value, '=')), key) &&
            (!profile.length || slice_equal(profile_of(section), profile)))
            return unquote(value);
    }
    return SLICE("");
}

// The profile whose hosts are taken, with the restrictions of those that it extends.
typedef struct {
    slice names[PROFILES_MAX]; // its own first
    size_t count;
    bool is_limited, is_off;
} profile;

static status read_profile(slice text, slice name, const host_list_handler *handler, profile *out) {
    slice mode = {0}, enabled = {0};
    // The profiles that are built in start with a colon, and have no domains.
    for (; name.length && name.data[0] != ':'; name = find_value(text, name, "extends")) {
        if (out->count == PROFILES_MAX)
            return failure(STATUS_INVALID, "its profiles extend each other more than %d deep", PROFILES_MAX);
        out->names[out->count++] = name;
        mode = mode.length ? mode : find_value(text, name, "mode");
        enabled = enabled.length ? enabled : find_value(text, name, "enabled");
    }
    out->is_limited = slice_is(mode, "limited");
    out->is_off = slice_is(enabled, "false");
    if (out->is_off)
        handler->remark(handler->context, "its allowed hosts, since the profile's network is not enabled");
    else if (out->count > 1)
        handler->remark(handler->context, "the hosts that are allowed by a profile that it extends");
    return STATUS_OK;
}

static status take_pair(slice pair, const profile *chosen, bool is_own, const host_list_handler *handler) {
    slice pattern = unquote(slice_cut(&pair, '=')), word = unquote(pair);
    if (!pattern.length)
        return STATUS_OK;
    bool allows = slice_is(word, "allow");
    if (!allows && !slice_is(word, "deny"))
        return failure(STATUS_INVALID, "each of its domains must be \"allow\" or \"deny\"");
    if (allows && (!is_own || chosen->is_off))
        return STATUS_OK;
    return handler->take(handler->context, &(host_list_entry){allows ? VERDICT_ALLOW : VERDICT_DENY,
                                                              chosen->is_limited, .pattern = pattern});
}

static status take_pairs(slice pairs, slice owner, const profile *chosen, const host_list_handler *handler) {
    for (size_t i = 0; i < chosen->count; i++)
        while (slice_equal(owner, chosen->names[i]) && pairs.length)
            TRY(take_pair(slice_cut(&pairs, ','), chosen, i == 0, handler));
    return STATUS_OK;
}

status foreign_toml_read(slice text, const host_list_handler *handler) {
    slice named = find_value(text, SLICE(""), "default_permissions"), section = {0};
    profile chosen = {0};
    for (slice rest = text; rest.length;) {
        slice line = take_line(&rest), value = line, key = slice_trim(slice_cut(&value, '='));
        section = slice_starts_with(line, SLICE("[")) ? line : section;
        bool is_inline = slice_is(key, "domains");
        if (!is_inline && slice_ends_with(key, SLICE("domains")))
            return failure(STATUS_INVALID, "stile reads its domains only from a table named `domains`");
        if (!line.length || line.data == section.data ||
            !(is_inline || slice_ends_with(section, SLICE(".domains]"))))
            continue;
        slice owner = profile_of(section);
        if (!owner.length)
            return failure(STATUS_INVALID, "it has domains outside [permissions.NAME.network]");
        if (!chosen.count)
            TRY(read_profile(text, named.length ? named : owner, handler, &chosen));
        // To merge profiles would give each the hosts of the others.
        if (!named.length && !slice_equal(owner, chosen.names[0]))
            return failure(STATUS_INVALID, "it has several profiles; name one in default_permissions");
        value = slice_trim(value);
        if (is_inline && !(slice_skip(&value, SLICE("{")) && slice_ends_with(value, SLICE("}"))))
            return failure(STATUS_INVALID, "an inline `domains` table must be on one line");
        TRY(take_pairs(is_inline ? slice_head(value, value.length - 1) : line, owner, &chosen, handler));
    }
    return STATUS_OK;
}
