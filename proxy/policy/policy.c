#include "proxy/policy/policy.h"

#include "base/pack.h"
#include "proxy/policy/contents.h"

// The records of a packed policy. A source applies to the lines that follow it.
enum { PACKED_SOURCE = 1, PACKED_LINE, PACKED_PROJECT, PACKED_END };

enum { BATCH = 32 }; // lines or rules, between one chance to pause and the next

void pacer_step(pacer *self) {
    if (self && ++self->steps % BATCH == 0)
        self->pause(self->context);
}

status policy_new(policy **out) {
    *out = calloc(1, sizeof **out);
    if (!*out)
        return failure_memory();
    (*out)->settings = (policy_settings){.otherwise = VERDICT_ASK,
                                         .workers = 1,
                                         .ask_timeout = SECONDS(60),
                                         .connect_timeout = SECONDS(10),
                                         .idle_timeout = MINUTES(15),
                                         .drain_timeout = SECONDS(8)};
    return STATUS_OK;
}

static status keep_text(policy *self, slice text, const char **out) {
    slice copy;
    TRY(arena_copy(&self->memory, text, &copy));
    *out = copy.data;
    return STATUS_OK;
}

static status note_allowed_name(policy *self, const rule *kept) {
    if (kept->action != VERDICT_ALLOW || kept->target.kind != TARGET_NAME)
        return STATUS_OK;
    const rule **all =
        arena_grow(&self->memory, self->allowed_names, self->allowed_name_count, sizeof(rule *));
    if (!all)
        return failure_memory();
    all[self->allowed_name_count++] = kept;
    self->allowed_names = all;
    return STATUS_OK;
}

// Takes the target and the scope out of `parsed`.
static status keep_rule(policy *self, rule *parsed) {
    if (self->rule_count == RULES_MAX)
        return failure(STATUS_TOO_LARGE, "there are more than %d rules; use wildcards for some", RULES_MAX);
    TRY(keep_text(self, slice_of(parsed->text), &parsed->text));
    indexed_rule *kept = arena_allocate(&self->memory, sizeof *kept);
    indexed_rule **rules = arena_grow(&self->memory, self->rules, self->rule_count, sizeof(indexed_rule *));
    if (!kept || !rules)
        return failure_memory();
    kept->rule = *parsed;
    self->reads_actions |= action_limits_topics(&parsed->limits) || parsed->rate;
    self->has_expiry |= parsed->until != 0;
    *parsed = (rule){0};
    rules[self->rule_count++] = kept;
    self->rules = rules;
    TRY(note_allowed_name(self, &kept->rule));
    return rule_index_add(&self->index, kept, &self->memory);
}

static status check_permitted(const policy *self, const rule *wanted) {
    unsigned set = self->author == AUTHOR_MANAGER ? 0 : self->settings.forbidden;
    if (wanted->action == VERDICT_ALLOW)
        TRY(forbidden_check(set, FORBID_ALLOW, "`allow`"));
    if (wanted->foreign)
        TRY(forbidden_check(set, FORBID_FOREIGN, "`foreign`"));
    if (wanted->ssh || wanted->postgres)
        return forbidden_check(set, FORBID_TUNNEL, wanted->ssh ? "`ssh`" : "`postgres`");
    return wanted->tunnel || wanted->raw ? forbidden_check(set, FORBID_TUNNEL, "`tunnel` or `raw`")
                                         : STATUS_OK;
}

static status add_rules(policy *self, verdict action, const line_parts *parts, unsigned line) {
    CLEANUP(rule_line_free) rule_line parsed = {0};
    TRY(rule_line_parse(action, parts->arguments, &parsed));
    const char *reason = NULL;
    if (parts->comment.length)
        TRY(keep_text(self, parts->comment, &reason));
    for (size_t i = 0; i < parsed.count; i++) {
        rule *each = &parsed.items[i].rule;
        TRY(check_permitted(self, each));
        each->source = self->source;
        each->line = line;
        each->for_project = self->in_project;
        each->reason = reason;
        TRY(keep_rule(self, each));
    }
    return STATUS_OK;
}

static status read_line(policy *self, slice source, unsigned line, slice text, policy_file *named) {
    line_parts parts;
    TRY(line_split(text, &parts));
    if (!parts.keyword.length)
        return STATUS_OK;
    if (!self->source || !slice_is(source, self->source)) {
        TRY(keep_text(self, source, &self->source));
        pack_number(&self->lines, 1, PACKED_SOURCE);
        pack_slice(&self->lines, source);
    }
    self->line = line;
    verdict action = VERDICT_DENY;
    TRY(verdict_parse(parts.keyword, &action) ? add_rules(self, action, &parts, line)
                                              : directive_apply(self, &parts, named));
    pack_number(&self->lines, 1, PACKED_LINE);
    pack_slice(&self->lines, text);
    pack_number(&self->lines, 4, line);
    return buffer_status(&self->lines);
}

status policy_read_line(policy *self, const char *source, unsigned line, slice text, policy_file *named) {
    *named = (policy_file){0};
    status result = read_line(self, slice_of(source), line, text, named);
    return result ? failure(result, "%s:%u: %s", source, line, status_message()) : STATUS_OK;
}

status policy_add_line(policy *self, const char *source, unsigned line, slice text) {
    return policy_read_line(self, source, line, text, &(policy_file){0});
}

void policy_set_author(policy *self, policy_author author) {
    self->author = author;
}

void policy_begin_project(policy *self) {
    self->in_project = true;
    pack_number(&self->lines, 1, PACKED_PROJECT);
    pack_slice(&self->lines, SLICE(""));
}

void policy_free_some(policy **self) {
    policy *ending = *self;
    if (ending->rule_count) {
        for (size_t i = 0; i < BATCH && ending->rule_count; i++)
            rule_free(&ending->rules[--ending->rule_count]->rule);
        return;
    }
    upstream_free(&ending->settings.upstream);
    ending->settings.upstream = (upstream){0};
    if (arena_free_some(&ending->memory))
        return;
    rule_index_free(&ending->index);
    table_free(&ending->fixed);
    buffer_free(&ending->lines);
    free(TAKE(*self));
}

void policy_free_paced(policy *self, pacer *pace) {
    while (self) {
        policy_free_some(&self);
        pacer_step(pace);
    }
}

void policy_free(policy *self) {
    policy_free_paced(self, NULL);
}

const policy_settings *policy_get_settings(const policy *self) {
    return &self->settings;
}

bool policy_reads_actions(const policy *self) {
    return self->reads_actions;
}

const rule *policy_next_rule(const policy *self, size_t *cursor) {
    return *cursor < self->rule_count ? &self->rules[(*cursor)++]->rule : NULL;
}

const rule *policy_next_allowed_name(const policy *self, size_t *cursor) {
    return *cursor < self->allowed_name_count ? self->allowed_names[(*cursor)++] : NULL;
}

bool policy_restricts_below(const policy *self, slice domain, milliseconds now) {
    return rule_index_restricts_below(&self->index, domain, now);
}

bool policy_uses_ssh_agent(const policy *self, milliseconds now) {
    size_t cursor = 0;
    for (const rule *each; (each = policy_next_rule(self, &cursor));)
        if (each->ssh && !rule_has_expired(each, now))
            return true;
    return self->settings.signing.text != NULL;
}

size_t policy_fixed_addresses(const policy *self, const host *name, const ip_address **out) {
    const fixed_addresses *fixed = table_get(&self->fixed, host_view(name));
    *out = fixed ? fixed->items : NULL;
    return fixed ? fixed->count : 0;
}

milliseconds policy_next_expiry(const policy *self, milliseconds now) {
    milliseconds next = 0;
    for (size_t i = 0; self->has_expiry && i < self->rule_count; i++) {
        milliseconds until = self->rules[i]->rule.until;
        if (until > now && (!next || until < next))
            next = until;
    }
    return next;
}

void policy_pack(const policy *self, buffer *out) {
    buffer_put(out, buffer_view(&self->lines));
    // The end is marked, so that a policy that lost its last lines cannot pass for a whole one.
    pack_number(out, 1, self->lines.failed ? PACKED_LINE : PACKED_END);
}

bool policy_packs_as(const policy *self, slice packed) {
    return !self->lines.failed && slice_skip(&packed, buffer_view(&self->lines)) && packed.length == 1 &&
           packed.data[0] == PACKED_END;
}

status policy_unpack_some(policy *self, policy_unpacker *from) {
    unpacker reader = {.rest = from->rest};
    for (size_t i = 0; i < BATCH; i++) {
        uint64_t tag = unpack_number(&reader, 1);
        if (tag == PACKED_END && unpack_is_done(&reader))
            return STATUS_OK;
        slice text = unpack_slice(&reader);
        unsigned line = tag == PACKED_LINE ? (unsigned)unpack_number(&reader, 4) : 0;
        if (tag < PACKED_SOURCE || tag >= PACKED_END || reader.failed)
            return failure(STATUS_INVALID, "the packed rules are damaged");
        if (tag == PACKED_SOURCE)
            from->source = text;
        else if (tag == PACKED_PROJECT)
            policy_begin_project(self);
        else
            TRY(read_line(self, from->source, line, text, &(policy_file){0}));
    }
    from->rest = reader.rest;
    return STATUS_WAITING;
}

status policy_unpack(slice packed, policy **out) {
    OWNED(policy_free) policy *self = NULL;
    TRY(policy_new(&self));
    policy_unpacker from = {.rest = packed};
    status result = STATUS_WAITING;
    while (result == STATUS_WAITING)
        result = policy_unpack_some(self, &from);
    TRY(result);
    *out = TAKE(self);
    return STATUS_OK;
}

status policy_extend(policy *self, const char *const *allowed, bool learning) {
    for (unsigned i = 0; allowed && allowed[i]; i++) {
        CLEANUP(buffer_free) buffer line = {0};
        buffer_printf(&line, "allow %s", allowed[i]);
        TRY(buffer_status(&line));
        TRY(policy_add_line(self, "--allow", i + 1, buffer_view(&line)));
    }
    if (learning)
        self->settings.otherwise = VERDICT_ALLOW;
    return STATUS_OK;
}
