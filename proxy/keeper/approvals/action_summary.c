#include "proxy/keeper/approvals/action_summary.h"

enum { SHOWN_MAX = 8 };

static void begin_part(size_t start, buffer *out) {
    buffer_put_text(out, buffer_length(out) > start ? "; " : "");
}

static bool is_same_call(const request_action *a, const request_action *b) {
    return a->kind == b->kind && slice_equal(a->name, b->name) && slice_equal(a->repository, b->repository);
}

static void put_call(const request_action *call, size_t calls, buffer *out) {
    slice field = call->name;
    if (call->kind == ACTION_GRAPHQL && slice_skip(&field, SLICE("mutation:")))
        buffer_put(out, field);
    else
        action_describe(&(request_action){call->kind, .name = call->name,
                                          .git = call->ref.length ? GIT_NO_VERB : call->git},
                        "", out);
    if (call->reach == REACH_ONE)
        buffer_printf(out, " in %.*s", SLICE_ARGS(call->repository));
    if (call->reach == REACH_ONE && call->number && calls == 1)
        buffer_printf(out, " #%u", call->number);
    if (call->reach == REACH_UNKNOWN && call->kind == ACTION_GRAPHQL)
        buffer_put_text(out, ", in any repository");
    if (calls > 1)
        buffer_printf(out, " (%zu calls)", calls);
}

// Each kind of call once, however many there are: none can hide behind a long list of another.
static void put_calls(const action_list *all, size_t start, buffer *out) {
    for (size_t i = 0; i < all->count; i++) {
        const request_action *each = &all->items[i];
        size_t calls = 0;
        bool is_first = each->name.length || (each->git && !each->ref.length);
        for (size_t j = 0; j < all->count && is_first; j++) {
            is_first = j >= i || !is_same_call(each, &all->items[j]);
            calls += is_same_call(each, &all->items[j]) && (j == i || !all->items[j].is_repeat);
        }
        if (!is_first)
            continue;
        begin_part(start, out);
        put_call(each, calls, out);
    }
}

static void put_ref(slice ref, buffer *out) {
    bool is_open = slice_ends_with(ref, SLICE("/*"));
    const char *kind = slice_skip(&ref, SLICE("refs/heads/"))  ? "branch"
                       : slice_skip(&ref, SLICE("refs/tags/")) ? "tag"
                                                               : "ref";
    if (is_open)
        buffer_printf(out, "any %s", kind);
    else
        buffer_printf(out, "%s%.*s", *kind == 't' ? "tag " : "", SLICE_ARGS(ref));
}

// A merge's own name says more than that it moves some branch. A call with two node ids moves its ref once.
static bool is_worth_listing(const action_list *all, const request_action *move) {
    if (!move->ref.length || (move->name.length && !(move->topics & TOPIC_GIT) && action_has_open_ref(move)))
        return false;
    for (const request_action *each = all->items; each < move; each++)
        if (each->git == move->git && slice_equal(each->ref, move->ref) &&
            slice_equal(each->repository, move->repository))
            return false;
    return true;
}

// Branches come first, so that many tags do not push one out of sight.
static void put_moves(const action_list *all, git_verb verb, size_t start, buffer *out) {
    CLEANUP(buffer_free) buffer names = {0};
    size_t count = 0;
    slice repository = {0};
    for (size_t i = 0; i < 2 * all->count; i++) {
        const request_action *each = &all->items[i % all->count];
        if (each->git != verb || !is_worth_listing(all, each) ||
            slice_starts_with(each->ref, SLICE("refs/heads/")) != (i < all->count))
            continue;
        repository = !count || slice_equal(repository, each->repository) ? each->repository : SLICE("");
        if (count++ < SHOWN_MAX) {
            buffer_put_text(&names, count > 1 ? ", " : "");
            put_ref(each->ref, &names);
        }
    }
    if (!count)
        return;
    begin_part(start, out);
    size_t allowed = verb == GIT_PUSH ? all->allowed_pushes : 0;
    buffer_printf(out, "%s %zu ref%s", git_verb_name(verb), count + allowed, count + allowed > 1 ? "s" : "");
    if (repository.length)
        buffer_printf(out, " %s %.*s", verb == GIT_PUSH ? "to" : "of", SLICE_ARGS(repository));
    buffer_printf(out, ": %s", buffer_text(&names));
    if (count > SHOWN_MAX)
        buffer_printf(out, " and %zu more", count - SHOWN_MAX);
    if (allowed)
        buffer_printf(out, " (and %zu that the rules allow)", allowed);
}

void action_summary_write(const action_list *actions, buffer *out) {
    size_t start = buffer_length(out);
    if (actions->through.length)
        buffer_printf(out, "the model's API at %.*s would make this request", SLICE_ARGS(actions->through));
    put_calls(actions, start, out);
    put_moves(actions, GIT_DELETE, start, out);
    put_moves(actions, GIT_PUSH, start, out);
    if (actions->holds.length) {
        begin_part(start, out);
        buffer_printf(out, "json %.*s", SLICE_ARGS(actions->holds));
    }
    if (actions->cause.length) {
        begin_part(start, out);
        buffer_printf(out, "not known, as %.*s", SLICE_ARGS(actions->cause));
    }
}
