#include "proxy/policy/action_limits.h"

#include "base/ascii.h"
#include "base/names/glob.h"
#include "base/names/repository.h"

static const char *limit_name(limit_kind kind) {
    static const char *const names[LIMIT_KINDS] = {"repo", "git", "ref", "graphql", "tool", "json", "hosted"};
    return names[kind];
}

// Each of these checks one item of a list, and appends it in its one spelling.

static status spell_verb(slice item, buffer *out) {
    for (git_verb each = GIT_FETCH; each < GIT_VERBS; each++) {
        if (slice_is_any_case(item, git_verb_name(each))) {
            buffer_put_text(out, git_verb_name(each));
            return STATUS_OK;
        }
    }
    return failure(STATUS_INVALID,
                   "git= takes fetch, push and delete, with commas between; a clone or a pull "
                   "is a fetch");
}

static status spell_ref(slice item, buffer *out) {
    if (!slice_starts_with(item, SLICE("refs/")) && !slice_is(item, "**"))
        return failure(STATUS_INVALID, "ref= takes a ref's whole name, like refs/heads/%.*s or refs/tags/**",
                       SLICE_ARGS(!item.length          ? SLICE("main")
                                  : slice_is(item, "*") ? SLICE("**")
                                                        : item));
    if (slice_starts_with(item, SLICE("refs/head/")) || slice_starts_with(item, SLICE("refs/tag/")))
        return failure(STATUS_INVALID, "branches are in refs/heads/ and tags in refs/tags/, each with an s");
    if (item.length > REF_MAX || slice_ends_with(item, SLICE("/")) ||
        slice_find(item, SLICE("//")) != SLICE_NOWHERE)
        return failure(STATUS_INVALID, "no ref has such a name; for all that are in a folder, end with /**");
    buffer_put(out, item);
    return glob_check_segments(item);
}

static bool suits_a_field(char c) {
    return ascii_is_alphanumeric(c) || c == '_' || c == '*';
}

static status spell_field(slice item, buffer *out) {
    static const char *const kinds[] = {"query", "mutation", "subscription", "*"};
    bool has_field = slice_contains(item, ':');
    slice kind = slice_cut(&item, ':');
    for (size_t i = 0; i < COUNT(kinds); i++) {
        if (slice_is_any_case(kind, kinds[i]) &&
            (!has_field || (item.length && slice_all(item, suits_a_field)))) {
            buffer_printf(out, "%s%s%.*s", kinds[i], has_field ? ":" : "", SLICE_ARGS(item));
            return STATUS_OK;
        }
    }
    return failure(STATUS_INVALID,
                   "graphql= takes query, mutation or subscription, each alone or with one root "
                   "field, like graphql=query,mutation:addComment,mutation:create*");
}

static status spell_tool(slice item, buffer *out) {
    if (!item.length || !slice_all(item, ascii_is_visible) || slice_contains(item, '"') ||
        slice_contains(item, '\''))
        return failure(STATUS_INVALID,
                       "tool= takes names with commas between and no quotes, like list_*,get_issue");
    buffer_put(out, item);
    return STATUS_OK;
}

static status spell_hosted(slice item, buffer *out) {
    return spell_tool(item, out)
               ? failure(STATUS_INVALID,
                         "hosted= takes names with commas between and no quotes, like web_fetch,agent")
               : STATUS_OK;
}

static status spell_condition(slice item, buffer *out) {
    slice pattern = item, pointer = slice_cut(&pattern, ':');
    if (!slice_starts_with(pointer, SLICE("/")) || !pattern.length)
        return failure(STATUS_INVALID,
                       "json= takes a pointer, a colon and a pattern, like /order/currency:btc");
    if (slice_contains(pointer, '*'))
        return failure(STATUS_INVALID,
                       "a pointer has no wildcard; for each item of a list, leave out the index, "
                       "like /items/currency");
    if (pattern.data[0] == '"' || pattern.data[0] == '\'')
        return failure(STATUS_INVALID, "write the pattern of json= without quotes, and a space in it as *");
    buffer_put(out, item);
    return STATUS_OK;
}

status action_limits_add(action_limits *self, limit_kind kind, slice value) {
    static status (*const spell[LIMIT_KINDS])(slice, buffer *) = {[LIMIT_GIT] = spell_verb,
                                                                  [LIMIT_REF] = spell_ref,
                                                                  [LIMIT_GRAPHQL] = spell_field,
                                                                  [LIMIT_TOOL] = spell_tool,
                                                                  [LIMIT_HOSTED] = spell_hosted};
    char **kept = &self->values[kind];
    if (*kept && kind != LIMIT_JSON)
        return failure(STATUS_INVALID, "%s= is given twice; write one, with commas between",
                       limit_name(kind));
    if (kind == LIMIT_REPO)
        return repository_parse_patterns(value, kept);
    CLEANUP(buffer_free) buffer text = {0};
    if (*kept)
        buffer_printf(&text, "%s ", *kept);
    if (kind == LIMIT_JSON)
        TRY(spell_condition(value, &text));
    while (kind != LIMIT_JSON && value.length) {
        buffer_put_text(&text, buffer_length(&text) ? "," : "");
        TRY(spell[kind](slice_trim(slice_cut(&value, ',')), &text));
    }
    TRY(buffer_status(&text));
    free(*kept);
    *kept = text_copy(buffer_view(&text));
    return *kept ? STATUS_OK : failure_memory();
}

bool action_limits_have_verb(const action_limits *self, git_verb wanted) {
    return wanted && slice_list_has(slice_of(self->values[LIMIT_GIT]), slice_of(git_verb_name(wanted)));
}

status action_limits_check(const action_limits *self, match_purpose purpose) {
    if (self->values[LIMIT_HOSTED] && action_limits_topics(self) != TOPIC_HOSTED)
        return failure(STATUS_INVALID,
                       "hosted= goes with no other option about actions; write a line for each");
    if (!self->values[LIMIT_REF])
        return STATUS_OK;
    bool moves = action_limits_have_verb(self, GIT_PUSH) || action_limits_have_verb(self, GIT_DELETE) ||
                 self->values[LIMIT_GRAPHQL];
    if ((action_limits_have_verb(self, GIT_FETCH) && (!moves || purpose == MATCH_TO_RESTRICT)) ||
        (self->values[LIMIT_TOOL] && !moves))
        return failure(STATUS_INVALID,
                       "ref= is about pushes and deletions, and cannot narrow %s; write that on a "
                       "line with no ref=",
                       self->values[LIMIT_TOOL] ? "tool=" : "git=fetch");
    return STATUS_OK;
}

status action_limits_copy(const action_limits *self, action_limits *out) {
    for (limit_kind kind = 0; kind < LIMIT_KINDS; kind++)
        if (self->values[kind] && !(out->values[kind] = text_copy(slice_of(self->values[kind]))))
            return failure_memory();
    return STATUS_OK;
}

void action_limits_spell(const action_limits *self, buffer *out) {
    for (limit_kind kind = 0; kind < LIMIT_KINDS; kind++) {
        for (slice rest = slice_of(self->values[kind]); rest.length;) {
            slice value = slice_cut(&rest, ' ');
            buffer_printf(out, " %s=%.*s", limit_name(kind), SLICE_ARGS(value));
        }
    }
}

void action_limits_free(action_limits *self) {
    for (limit_kind kind = 0; kind < LIMIT_KINDS; kind++)
        free(TAKE(self->values[kind]));
}

action_topics action_limits_topics(const action_limits *self) {
    static const action_topics topics[LIMIT_KINDS] = {
        TOPIC_REPOSITORY, TOPIC_GIT, TOPIC_GIT, TOPIC_GRAPHQL, TOPIC_MCP, TOPIC_JSON, TOPIC_HOSTED};
    action_topics all = 0;
    for (limit_kind kind = 0; kind < LIMIT_KINDS; kind++)
        all |= self->values[kind] ? topics[kind] : 0;
    return all;
}
