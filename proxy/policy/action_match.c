#include "proxy/policy/action_match.h"

#include "base/ascii.h"
#include "base/names/glob.h"
#include "base/names/repository.h"

static bool has_field(slice items, slice name, match_purpose purpose) {
    slice field = name, kind = slice_cut(&field, ':');
    while (items.length) {
        slice wanted = slice_cut(&items, ',');
        if (glob_has_text(slice_cut(&wanted, ':'), kind, purpose) &&
            (!wanted.length || glob_has_text(wanted, field, purpose)))
            return true;
    }
    return false;
}

// git=, graphql= and tool= add up. With none of them, ref= alone is about git.
static bool holds_kind(const action_limits *self, const request_action *one, match_purpose purpose) {
    bool restricts = purpose == MATCH_TO_RESTRICT;
    bool names_kind = self->values[LIMIT_GIT] || self->values[LIMIT_GRAPHQL] || self->values[LIMIT_TOOL];
    if (!names_kind)
        return restricts || !self->values[LIMIT_REF] || self->values[LIMIT_REPO] ||
               ((one->topics & TOPIC_GIT) && one->git != GIT_FETCH);
    bool is_of_topic = one->topics & action_limits_topics(self) & (TOPIC_GIT | TOPIC_GRAPHQL | TOPIC_MCP);
    if (one->kind == ACTION_HANDSHAKE || one->kind == ACTION_UNREADABLE)
        return is_of_topic && restricts == (one->kind == ACTION_UNREADABLE);
    return (action_limits_have_verb(self, one->git) && (restricts || (one->topics & TOPIC_GIT))) ||
           (one->kind == ACTION_GRAPHQL &&
            has_field(slice_of(self->values[LIMIT_GRAPHQL]), one->name, purpose)) ||
           (one->kind == ACTION_TOOL &&
            glob_list_has(slice_of(self->values[LIMIT_TOOL]), one->name, purpose));
}

// Whether the pattern could match a ref that starts with `prefix`.
static bool could_match_below(slice pattern, slice prefix) {
    slice fixed = slice_cut(&pattern, '*');
    return slice_equal_any_case(slice_head(fixed, prefix.length), slice_head(prefix, fixed.length));
}

static bool has_ref(slice pattern, const request_action *one, match_purpose purpose) {
    if (action_has_open_ref(one) && purpose == MATCH_TO_RESTRICT)
        return could_match_below(pattern, slice_head(one->ref, one->ref.length - 1));
    if (action_has_open_ref(one) && !slice_ends_with(pattern, SLICE("**")))
        return false;
    char wanted[REF_MAX + 2], given[REF_MAX + 2];
    if (!text_format(wanted, sizeof wanted, "/%.*s", SLICE_ARGS(pattern)) ||
        !text_format(given, sizeof given, "/%.*s", SLICE_ARGS(one->ref)))
        return purpose == MATCH_TO_RESTRICT;
    return glob_has_segments(slice_of(wanted), slice_of(given), purpose);
}

static bool holds_ref(slice patterns, const request_action *one, match_purpose purpose) {
    if (one->kind == ACTION_UNREADABLE && (one->topics & TOPIC_GIT))
        return purpose == MATCH_TO_RESTRICT;
    if (!one->ref.length)
        return purpose == MATCH_TO_GRANT;
    while (patterns.length)
        if (has_ref(slice_cut(&patterns, ','), one, purpose))
            return true;
    return false;
}

static bool holds_repository(slice patterns, const request_action *one, match_purpose purpose) {
    if (one->reach == REACH_ONE)
        return repository_patterns_cover(patterns, one->repository);
    return one->reach == (purpose == MATCH_TO_GRANT ? REACH_NEUTRAL : REACH_UNKNOWN);
}

static bool holds_conditions(slice conditions, const action_list *all, match_purpose purpose) {
    while (conditions.length) {
        slice each = slice_cut(&conditions, ' ');
        if (purpose == MATCH_TO_GRANT ? !action_words_have(all->holds, ' ', each)
                                      : action_words_have(all->fails, ' ', each))
            return false;
    }
    return true;
}

bool action_limits_hold(const action_limits *self, const request_action *one, const action_list *all,
                        match_purpose purpose) {
    bool grants = purpose == MATCH_TO_GRANT;
    action_topics topics = action_limits_topics(self);
    if (one->kind == ACTION_HOSTED || topics == TOPIC_HOSTED)
        return one->kind == ACTION_HOSTED &&
               glob_list_has(slice_of(self->values[LIMIT_HOSTED]), one->name, purpose);
    if (one->kind == ACTION_LOOKUP)
        return grants;
    if (topics & ~all->read_for)
        return !grants;
    // A client must be able to begin, whatever the conditions say of the calls that follow.
    action_topics kinds = topics & (TOPIC_GIT | TOPIC_GRAPHQL | TOPIC_MCP);
    bool only_begins =
        grants && one->kind == ACTION_HANDSHAKE && (one->topics & (kinds ? kinds : TOPIC_JSON));
    return holds_kind(self, one, purpose) &&
           (!self->values[LIMIT_REF] || holds_ref(slice_of(self->values[LIMIT_REF]), one, purpose)) &&
           (!self->values[LIMIT_REPO] ||
            holds_repository(slice_of(self->values[LIMIT_REPO]), one, purpose)) &&
           (only_begins || holds_conditions(slice_of(self->values[LIMIT_JSON]), all, purpose));
}

static bool is_literal(char c) {
    return ascii_is_alphanumeric(c) || slice_contains(SLICE("/-._@:+"), c);
}

// Whether the rule that names `first` can name this one too, with no third action covered by the mixture.
static bool can_name_with(const request_action *first, const request_action *one) {
    bool has_calls_ref = one->kind == ACTION_GRAPHQL && (one->topics & TOPIC_GIT);
    bool is_named = one->kind == ACTION_GIT || one->kind == ACTION_GRAPHQL || one->kind == ACTION_TOOL ||
                    one->kind == ACTION_MCP || one->kind == ACTION_HOSTED ||
                    (one->kind == ACTION_PLAIN && one->topics == (one->git ? TOPIC_GIT : 0));
    bool names_ref = one->kind != ACTION_GRAPHQL || has_calls_ref;
    // A rule for such a field would let it go deeper, into any repository.
    is_named &= one->kind != ACTION_GRAPHQL || one->reach != REACH_NEUTRAL;
    return is_named && slice_all(one->name, is_literal) && (!names_ref || slice_all(one->ref, is_literal)) &&
           one->kind == first->kind && one->git == first->git && one->topics == first->topics &&
           slice_equal(one->repository, first->repository) &&
           ((!has_calls_ref && one->kind != ACTION_MCP) || slice_equal(one->name, first->name));
}

static status add_each(const action_list *actions, size_t member, limit_kind kind, action_limits *out) {
    CLEANUP(buffer_free) buffer items = {0};
    for (size_t i = 0; i < actions->count; i++) {
        slice item = *(const slice *)(const void *)((const char *)&actions->items[i] + member);
        if (item.length && !action_words_have(buffer_view(&items), ',', item))
            buffer_printf(&items, "%s%.*s", buffer_length(&items) ? "," : "", SLICE_ARGS(item));
    }
    TRY(buffer_status(&items));
    return buffer_length(&items) ? action_limits_add(out, kind, buffer_view(&items)) : STATUS_OK;
}

status action_limits_name_exactly(const action_list *actions, action_limits *out) {
    enum { NAMED_MAX = 16 };
    const request_action *first = actions->items;
    bool can = actions->count && actions->count <= NAMED_MAX && !(actions->read_for & TOPIC_JSON);
    for (size_t i = 0; can && i < actions->count; i++)
        can = !action_is_vague(&actions->items[i], actions) && can_name_with(first, &actions->items[i]);
    if (!can)
        return failure(STATUS_REFUSED, "no rule can name exactly what this request does");
    if (first->kind == ACTION_HOSTED)
        return add_each(actions, offsetof(request_action, name), LIMIT_HOSTED, out);
    char condition[256];
    text_format(condition, sizeof condition, "/method:%.*s", SLICE_ARGS(first->name));
    if (first->kind == ACTION_MCP)
        return action_limits_add(out, LIMIT_JSON, slice_of(condition));
    if (first->kind == ACTION_GRAPHQL || (first->kind == ACTION_PLAIN && first->name.length))
        TRY(add_each(actions, offsetof(request_action, repository), LIMIT_REPO, out));
    if (first->kind == ACTION_GRAPHQL || first->kind == ACTION_TOOL)
        TRY(add_each(actions, offsetof(request_action, name),
                     first->kind == ACTION_TOOL ? LIMIT_TOOL : LIMIT_GRAPHQL, out));
    else if (first->git)
        TRY(action_limits_add(out, LIMIT_GIT, slice_of(git_verb_name(first->git))));
    return first->topics & TOPIC_GIT ? add_each(actions, offsetof(request_action, ref), LIMIT_REF, out)
                                     : STATUS_OK;
}
