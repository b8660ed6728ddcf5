#include "proxy/policy/action.h"

#include "base/names/repository.h"

const char *git_verb_name(git_verb self) {
    static const char *const names[GIT_VERBS] = {"", "fetch", "push", "delete"};
    return names[self];
}

bool action_has_open_ref(const request_action *self) {
    return slice_ends_with(self->ref, SLICE("/*"));
}

void action_describe(const request_action *self, const char *between, buffer *out) {
    static const char *const words[ACTION_KINDS] = {
        [ACTION_GIT] = "git ",      [ACTION_GRAPHQL] = "graphql ",      [ACTION_TOOL] = "tool ",
        [ACTION_MCP] = "mcp ",      [ACTION_UNREADABLE] = "unreadable", [ACTION_LOOKUP] = "look-up",
        [ACTION_HOSTED] = "hosted "};
    size_t start = buffer_length(out);
    if (self->name.length || self->kind != ACTION_GIT)
        buffer_printf(out, "%s%.*s", words[self->kind] ? words[self->kind] : "", SLICE_ARGS(self->name));
    if (self->git && (self->ref.length || !self->name.length))
        buffer_printf(out, "%sgit %s%s%.*s", buffer_length(out) > start ? between : "",
                      git_verb_name(self->git), self->ref.length ? " " : "", SLICE_ARGS(self->ref));
}

bool action_is_vague(const request_action *self, const action_list *all) {
    return all->cause.length ||
           (all->is_by_repository && self->kind == ACTION_GRAPHQL && self->reach == REACH_UNKNOWN);
}

bool action_list_was_looked_up(const action_list *self) {
    for (size_t i = 0; self && i < self->count; i++)
        if (self->items[i].is_looked_up)
            return true;
    return false;
}

static status keep_text(action_list *self, slice *text) {
    return text->length ? arena_copy(&self->memory, *text, text) : STATUS_OK;
}

status action_list_add(action_list *self, request_action added) {
    if (self->count == ACTIONS_MAX)
        return failure(STATUS_TOO_LARGE, "it does more than %d things", ACTIONS_MAX);
    request_action *items = arena_grow(&self->memory, self->items, self->count, sizeof *items);
    if (!items)
        return failure_memory();
    self->items = items;
    TRY(keep_text(self, &added.name));
    TRY(keep_text(self, &added.ref));
    TRY(keep_text(self, &added.repository));
    TRY(keep_text(self, &added.node));
    items[self->count++] = added;
    return STATUS_OK;
}

bool action_words_have(slice words, char separator, slice wanted) {
    while (words.length)
        if (slice_equal(slice_cut(&words, separator), wanted))
            return true;
    return false;
}

static void put_new(slice item, char separator, buffer *out) {
    if (action_words_have(buffer_view(out), separator, item))
        return;
    if (buffer_length(out))
        buffer_put_byte(out, separator);
    buffer_put(out, item);
}

void action_list_describe(const action_list *self, size_t most, buffer *out) {
    CLEANUP(buffer_free) buffer text = {0};
    if (self->through.length)
        buffer_printf(out, "through %.*s", SLICE_ARGS(self->through));
    size_t done = 0;
    for (; done < self->count && buffer_length(out) < most; done++) {
        buffer_clear(&text);
        action_describe(&self->items[done], "\n", &text);
        for (slice lines = buffer_view(&text); lines.length;)
            put_new(slice_cut(&lines, '\n'), '\n', out);
    }
    for (slice rest = self->holds; rest.length && buffer_length(out) < most;) {
        slice condition = slice_cut(&rest, ' ');
        buffer_printf(out, "%sjson %.*s", buffer_length(out) ? "\n" : "", SLICE_ARGS(condition));
    }
    if (done < self->count)
        buffer_printf(out, "\nand %zu more", self->count - done);
}

json_t *action_list_to_json(const action_list *self) {
    CLEANUP(buffer_free) buffer lines = {0};
    action_list_describe(self, SIZE_MAX, &lines);
    json_t *all = json_array();
    for (slice rest = buffer_view(&lines); rest.length;)
        json_array_append_new(all, json_from_slice(slice_cut(&rest, '\n')));
    return all;
}

void action_list_put_repositories(const action_list *self, buffer *out) {
    for (size_t i = 0; i < self->count; i++)
        if (self->items[i].reach != REACH_ONE && self->items[i].reach != REACH_NEUTRAL)
            return;
    enum { NAMES_MAX = 4096 }; // bytes
    for (size_t i = 0; i < self->count && buffer_length(out) <= NAMES_MAX; i++)
        if (self->items[i].reach == REACH_ONE)
            put_new(self->items[i].repository, ',', out);
    if (buffer_length(out) > NAMES_MAX)
        buffer_clear(out);
    else if (self->count && !buffer_length(out))
        buffer_put(out, REPOSITORY_NEUTRAL);
}

void action_list_pack(const action_list *self, buffer *out) {
    pack_number(out, 1, self->read_for);
    pack_number(out, 1, self->is_by_repository);
    pack_number(out, 2, self->allowed_pushes);
    pack_slice(out, self->holds);
    pack_slice(out, self->fails);
    pack_slice(out, self->cause);
    pack_slice(out, self->through);
    for (size_t i = 0; i < self->count; i++) {
        const request_action *each = &self->items[i];
        pack_number(out, 1, each->kind);
        pack_number(out, 1, each->topics);
        pack_number(out, 1, each->git);
        pack_number(out, 1, each->reach);
        pack_number(out, 1, (unsigned)(each->is_looked_up | each->is_repeat << 1));
        pack_number(out, 1, each->endpoint);
        pack_number(out, 4, each->number);
        pack_slice(out, each->name);
        pack_slice(out, each->ref);
        pack_slice(out, each->repository);
    }
}

static bool is_text(char c) {
    return (uint8_t)c >= ' ' && c != 0x7f;
}

static slice unpack_line(unpacker *from) {
    slice text = unpack_slice(from);
    from->failed |= !slice_all(text, is_text);
    return text;
}

static unsigned unpack_choice(unpacker *from, unsigned count) {
    uint64_t number = unpack_number(from, 1);
    from->failed |= number >= count;
    return number < count ? (unsigned)number : 0;
}

status action_list_unpack(slice packed, action_list *out) {
    unpacker from = {.rest = packed};
    out->read_for = (action_topics)unpack_number(&from, 1);
    out->is_by_repository = unpack_number(&from, 1);
    out->allowed_pushes = unpack_number(&from, 2);
    slice *texts[] = {&out->holds, &out->fails, &out->cause, &out->through};
    for (size_t i = 0; i < COUNT(texts); i++)
        TRY(arena_copy(&out->memory, unpack_line(&from), texts[i]));
    while (from.rest.length && !from.failed) {
        request_action next = {.kind = unpack_choice(&from, ACTION_KINDS)};
        next.topics = (action_topics)unpack_number(&from, 1);
        next.git = unpack_choice(&from, GIT_VERBS);
        next.reach = unpack_choice(&from, REACH_KINDS);
        uint64_t flags = unpack_number(&from, 1);
        next.is_looked_up = flags & 1;
        next.is_repeat = flags & 2;
        next.endpoint = unpack_choice(&from, ENDPOINT_KINDS);
        next.number = (uint32_t)unpack_number(&from, 4);
        next.name = unpack_line(&from);
        next.ref = unpack_line(&from);
        next.repository = unpack_line(&from);
        from.failed |=
            next.reach == REACH_ONE ? !repository_is_name(next.repository) : next.repository.length > 0;
        TRY(action_list_add(out, next));
    }
    return from.failed ? failure(STATUS_INVALID, "malformed actions") : STATUS_OK;
}

void action_list_free(action_list *self) {
    arena_free(&self->memory);
    *self = (action_list){0};
}
