#include "proxy/actions/github_search.h"

#include "base/ascii.h"
#include "base/names/glob.h"
#include "base/names/repository.h"

static bool is_plain_in_search(char c) {
    return (uint8_t)c >= ' ' && c != '\\';
}

static bool starts_with_operator(slice text) {
    return (slice_skip(&text, SLICE("OR")) || slice_skip(&text, SLICE("NOT"))) &&
           !(text.length && ascii_is_alphanumeric(text.data[0]));
}

// GitHub joins repo:, org: and user: with "or". Within quotes a qualifier is only text, and brackets change
// what an operator joins. So the one repo: must stand outside both, and no OR or NOT may.
void github_name_searched(slice query, request_action *out) {
    slice name = {0};
    size_t depth = 0, scopes = 0;
    bool is_sure = slice_all(query, is_plain_in_search), is_quoted = false;
    for (slice word; (word = slice_next_word(&query)).length;) {
        if (!is_quoted && !depth && slice_starts_with(word, SLICE("repo:")))
            name = slice_after(word, strlen("repo:"));
        scopes +=
            glob_list_has(SLICE("*repo:*,*org:*,*user:*,*owner:*,*enterprise:*"), word, MATCH_TO_RESTRICT);
        for (size_t i = 0; i < word.length; i++) {
            char c = word.data[i];
            is_quoted ^= c == '"';
            is_sure &= !(is_quoted && (c == '(' || c == ')')) && (depth || c != ')');
            depth += (size_t)(c == '(') - (depth && c == ')');
            is_sure &= is_quoted || depth || (i && ascii_is_alphanumeric(word.data[i - 1])) ||
                       !starts_with_operator(slice_after(word, i));
        }
    }
    is_sure &= scopes == 1 && !depth && !is_quoted && repository_is_name(name);
    out->reach = is_sure ? REACH_ONE : REACH_UNKNOWN;
    out->repository = is_sure ? name : SLICE("");
}
