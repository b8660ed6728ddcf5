#include "proxy/policy/rule_line.h"

#include "base/ascii.h"
#include "proxy/policy/rule_options.h"
#include "proxy/policy/typed_url.h"

static bool is_text(char c) {
    return c == '\t' || ((uint8_t)c >= ' ' && c != 0x7f);
}

status line_split(slice text, line_parts *out) {
    if (!slice_all(text, is_text))
        return failure(STATUS_INVALID, "the line has a control character; remove it");
    size_t end = 0;
    while (end < text.length && !(text.data[end] == '#' && (end == 0 || ascii_is_blank(text.data[end - 1]))))
        end++;
    slice code = slice_take(&text, end);
    out->keyword = slice_next_word(&code);
    out->arguments = slice_trim(code);
    out->comment = slice_trim(slice_after(text, 1));
    return STATUS_OK;
}

const char *verdict_name(verdict self) {
    return self == VERDICT_ALLOW ? "allow" : self == VERDICT_ASK ? "ask" : "deny";
}

bool verdict_parse(slice keyword, verdict *out) {
    for (verdict each = VERDICT_DENY; each <= VERDICT_ALLOW; each++) {
        if (slice_is_any_case(keyword, verdict_name(each))) {
            *out = each;
            return true;
        }
    }
    return false;
}

// Commas separate as blanks do, but not in an option's value or in a pattern's braces.
static slice take_item(slice *rest) {
    while (rest->length && (ascii_is_blank(rest->data[0]) || rest->data[0] == ','))
        slice_take(rest, 1);
    size_t length = 0;
    for (bool in_value = false, in_braces = false; length < rest->length; length++) {
        char c = rest->data[length];
        if (ascii_is_blank(c) || (c == ',' && !in_value && !in_braces))
            break;
        in_value |= c == '=' && rule_option_is_meant(slice_head(*rest, length));
        in_braces = c == '{' || (in_braces && c != '}');
    }
    return slice_take(rest, length);
}

static bool is_list_option(slice word) {
    return slice_list_has(SLICE("repo,git,ref,graphql,tool"), slice_cut(&word, '='));
}

// Whether `next` goes on with the list in `word`, which ends in a comma. A host has a dot, and no slash.
static bool continues_list(slice word, slice next) {
    slice first = slice_head(next, slice_find_byte(next, ','));
    if (!next.length || slice_contains(next, '=') || rule_option_is_known(first))
        return false;
    if (slice_is_any_case(slice_head(word, 8), "methods="))
        return rule_option_is_meant(next);
    return is_list_option(word) && (!slice_contains(first, '.') || slice_contains(first, '/'));
}

// The same, but "methods=GET, HEAD" is one word.
static slice take_word(slice *rest) {
    slice word = take_item(rest);
    while (slice_ends_with(word, SLICE(","))) {
        slice after = *rest, next = slice_next_word(&after);
        if (!continues_list(word, next))
            break;
        word.length = (size_t)(next.data - word.data) + next.length;
        *rest = after;
    }
    while (slice_ends_with(word, SLICE(",")))
        word.length--;
    return word;
}

// A URL is refused as a target, since it may mean the whole host or only that path. The message offers a rule
// for each meaning.
static status explain_url(verdict action, const typed_url *url) {
    char line[sizeof(authority_text) + 16];
    text_format(line, sizeof line, "%s %s%s", verdict_name(action), typed_url_target(url).text,
                !url->is_raw || action == VERDICT_DENY ? ""
                : url->to.port == 22                   ? " ssh"
                                                       : " raw");
    slice path = url->path;
    while (slice_ends_with(path, SLICE("/")) || slice_ends_with(path, SLICE("/*")) ||
           slice_ends_with(path, SLICE("**")))
        path.length--;
    if (!path.length || url->is_raw)
        return failure(STATUS_INVALID, "a URL is not a target; write `%s`", line);
    return failure(STATUS_INVALID,
                   "a URL is not a target; write `%s`, or for that path alone `%s path=%.*s/**`", line, line,
                   SLICE_ARGS(path));
}

static status parse_target(verdict action, slice word, target *out) {
    typed_url url;
    bool is_url = slice_contains(word, '/') && typed_url_parse(word, &url) == STATUS_OK;
    status result = target_parse(word, out);
    // An address and a slash are more likely a mistyped range.
    if (result && is_url && (!url.to.host.is_address || slice_find(word, SLICE("://")) != SLICE_NOWHERE))
        return explain_url(action, &url);
    return result;
}

// `ssh` and `postgres` each say what is spoken at one port.
static status check_protocol(const rule *self) {
    if (!self->ssh && !self->postgres)
        return STATUS_OK;
    const char *name = self->ssh ? "ssh" : "postgres";
    if (self->postgres && (self->ssh || self->raw || self->tunnel))
        return failure(STATUS_INVALID, "postgres and %s contradict each other; keep one",
                       self->ssh   ? "ssh"
                       : self->raw ? "raw"
                                   : "tunnel");
    if (!self->target.port)
        return failure(STATUS_INVALID, "%s needs a port; write %s:%d", name, self->target.text,
                       self->ssh ? 22 : 5432);
    if (rule_is_scoped(self) || self->model)
        return failure(STATUS_INVALID,
                       "stile cannot see into %s, so an option about requests, refs or rates would have no "
                       "effect; remove it",
                       name);
    return STATUS_OK;
}

static status check_rule(const rule *self) {
    if (self->inspect && rule_get_unread_option(self))
        return failure(STATUS_INVALID, "inspect and %s contradict each other; keep one",
                       rule_get_unread_option(self));
    TRY(check_protocol(self));
    if (self->action == VERDICT_ASK && (self->no_body || self->go_proxy))
        return failure(STATUS_INVALID, "%s narrows what a rule allows, so it belongs on an allow rule",
                       self->no_body ? "no-body" : "go-proxy");
    if (self->action == VERDICT_ALLOW && !self->broad && target_is_broad(&self->target))
        return failure(STATUS_INVALID,
                       "%s covers names that anyone can register; name the hosts, or add the word broad",
                       self->target.text);
    return action_limits_check(&self->limits, rule_purpose(self));
}

static status spell_rule(rule *self, arena *memory) {
    CLEANUP(buffer_free) buffer text = {0};
    buffer_put_text(&text, verdict_name(self->action));
    buffer_put_byte(&text, ' ');
    buffer_put_text(&text, self->target.text);
    if (rule_option_is_meant(slice_of(self->target.text)))
        buffer_put_byte(&text, '.'); // a host of one label
    rule_options_spell(self, &text);
    TRY(buffer_status(&text));
    slice copy;
    TRY(arena_copy(memory, buffer_view(&text), &copy));
    self->text = copy.data;
    return STATUS_OK;
}

static status add_rule(rule_line *self, const rule *options, slice word) {
    written_rule *items = arena_grow(&self->memory, self->items, self->count, sizeof *items);
    if (!items)
        return failure_memory();
    self->items = items;
    items[self->count] = (written_rule){*options, word};
    rule *added = &items[self->count++].rule;
    added->scope = (scope){0};
    added->limits = (action_limits){0};
    TRY(action_limits_copy(&options->limits, &added->limits));
    if (options->scope.methods)
        TRY(scope_set_methods(&added->scope, slice_of(options->scope.methods)));
    if (options->scope.path)
        TRY(scope_set_path(&added->scope, slice_of(options->scope.path)));
    TRY(parse_target(added->action, word, &added->target));
    TRY(check_rule(added));
    return spell_rule(added, &self->memory);
}

status rule_line_parse(verdict action, slice arguments, rule_line *out) {
    CLEANUP(rule_free) rule options = {.action = action};
    for (slice rest = arguments, word; (word = take_word(&rest)).length;)
        if (rule_option_is_meant(word))
            TRY(rule_option_apply(&options, word));
    for (slice rest = arguments, word; (word = take_word(&rest)).length;)
        if (!rule_option_is_meant(word))
            TRY(add_rule(out, &options, word));
    if (!out->count)
        return failure(STATUS_INVALID, "%s needs a target, like `%s example.com`", verdict_name(action),
                       verdict_name(action));
    return STATUS_OK;
}

void rule_line_free(rule_line *self) {
    for (size_t i = 0; i < self->count; i++)
        rule_free(&self->items[i].rule);
    arena_free(&self->memory);
    *self = (rule_line){0};
}

void rule_free(rule *self) {
    target_free(&self->target);
    scope_free(&self->scope);
    action_limits_free(&self->limits);
}
