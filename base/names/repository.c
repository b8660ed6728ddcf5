#include "base/names/repository.h"

#include "base/ascii.h"
#include "base/names/glob.h"

enum { PART_MAX = 100 };

static bool suits_a_name(char c) {
    return ascii_is_alphanumeric(c) || c == '-' || c == '_' || c == '.';
}

static bool suits_a_pattern(char c) {
    return suits_a_name(c) || c == '*';
}

static bool is_part(slice part, bool (*suits)(char)) {
    return part.length && part.length <= PART_MAX && slice_all(part, suits) && !slice_is(part, ".") &&
           !slice_is(part, "..");
}

static bool has_two_parts(slice text, bool (*suits)(char)) {
    slice owner = slice_cut(&text, '/');
    return is_part(owner, suits) && is_part(text, suits);
}

static bool has_git_suffix(slice text) {
    return text.length >= 4 && slice_is_any_case(slice_after(text, text.length - 4), ".git");
}

// GitHub lets no name end in ".git", and takes such a name for the one without.
bool repository_is_name(slice text) {
    return has_two_parts(text, suits_a_name) && !has_git_suffix(text);
}

status repository_parse_patterns(slice typed, char **out) {
    CLEANUP(buffer_free) buffer spelled = {0};
    do {
        slice pattern = slice_trim(slice_cut(&typed, ','));
        pattern.length -= has_git_suffix(pattern) ? 4 : 0;
        if (!has_two_parts(pattern, suits_a_pattern))
            return failure(STATUS_INVALID,
                           "a repository is OWNER/NAME with no host, like acme/site or acme/*");
        buffer_printf(&spelled, "%s%.*s", buffer_length(&spelled) ? "," : "", SLICE_ARGS(pattern));
    } while (typed.length);
    TRY(buffer_status(&spelled));
    *out = text_copy(buffer_view(&spelled));
    return *out ? STATUS_OK : failure_memory();
}

bool repository_patterns_cover(slice patterns, slice names) {
    if (slice_equal(names, REPOSITORY_NEUTRAL))
        return true;
    do {
        slice name = slice_cut(&names, ',');
        if (!name.length || !glob_list_has(patterns, name, MATCH_TO_RESTRICT))
            return false;
    } while (names.length);
    return true;
}
