// The lines of a rules file that are not rules. To add one, write its function and give it a row.
#include "base/ascii.h"
#include "base/os/path_variable.h"
#include "base/pattern.h"
#include "base/suggest.h"
#include "proxy/policy/contents.h"
#include "proxy/policy/log_keep.h"
#include "proxy/policy/policy.h"

#include <sys/un.h>

enum { FORMAT_VERSION = 1, DNS_PORT = 53, FIXED_ADDRESSES_MAX = 16 };

typedef struct directive directive;

typedef struct {
    const directive *directive;
    policy *policy;
    slice arguments; // not empty, if the directive takes any
    policy_file *named;
} directive_use;

struct directive {
    const char *keyword;
    status (*apply)(directive_use *use);
    const char *form;
    policy_file_kind names; // what its argument is, if it is for whoever reads files
    policy_author least;    // the least trusted author who may write it
    bool routes;            // it affects who can pose as a host: see `forbid routing`
};

static status wrong_form(const directive *self) {
    return failure(STATUS_INVALID, "write it as `%s %s`", self->keyword, self->form);
}

static status apply_version(directive_use *use) {
    uint64_t version = 0;
    if (!slice_to_number(use->arguments, UINT32_MAX, &version) || version == 0)
        return wrong_form(use->directive);
    if (version > FORMAT_VERSION)
        return failure(STATUS_INVALID,
                       "these rules are version %u, and this stile reads version %d; upgrade stile",
                       (unsigned)version, FORMAT_VERSION);
    return STATUS_OK;
}

static status apply_default(directive_use *use) {
    verdict given = VERDICT_DENY;
    if (!verdict_parse(use->arguments, &given))
        return wrong_form(use->directive);
    if (given == VERDICT_ALLOW)
        return failure(STATUS_INVALID, "there is no `default allow`; write `default ask` or `default deny`");
    // As among rules, deny beats ask wherever it stands.
    if (given == VERDICT_DENY)
        use->policy->settings.otherwise = VERDICT_DENY;
    return STATUS_OK;
}

static status apply_inspect(directive_use *use) {
    if (!slice_is_any_case(use->arguments, "all"))
        return failure(STATUS_INVALID, "write `inspect all`, or for one host `allow HOST inspect`");
    use->policy->settings.inspect_all = true;
    return STATUS_OK;
}

static status apply_credentials(directive_use *use) {
    use->policy->settings.only_own_credentials = true;
    return slice_is_any_case(use->arguments, "own") ? STATUS_OK : wrong_form(use->directive);
}

static status apply_lock(directive_use *use) {
    use->policy->settings.is_locked = true;
    return use->arguments.length
               ? failure(STATUS_INVALID, "write `lock` alone; to show a path, add `read PATH`")
               : STATUS_OK;
}

// A line that asks wins over one that does not, as among rules.
static status apply_sign(directive_use *use) {
    policy *rules = use->policy;
    slice what = slice_next_word(&use->arguments), how = slice_trim(use->arguments);
    if (!slice_is_any_case(what, "git") || (how.length && !slice_is_any_case(how, "ask")))
        return wrong_form(use->directive);
    if (how.length || !rules->settings.signing.text)
        rules->settings.signing =
            (rule){how.length ? VERDICT_ASK : VERDICT_ALLOW, .source = rules->source, .line = rules->line,
                   .text = how.length ? "sign git ask" : "sign git"};
    return STATUS_OK;
}

static status apply_limit(directive_use *use) {
    static const char *const names[] = {"models", "reads", "environment", "secrets"}; // as their bits
    for (slice word; (word = slice_next_word(&use->arguments)).length;) {
        size_t bit = 0;
        while (bit < COUNT(names) && !slice_is_any_case(word, names[bit]))
            bit++;
        if (bit == COUNT(names))
            return wrong_form(use->directive);
        use->policy->settings.limited |= 1U << bit;
    }
    return STATUS_OK;
}

static status name_file(directive_use *use) {
    slice path = use->arguments, quote = slice_head(path, 1);
    if ((slice_is(quote, "\"") || slice_is(quote, "'")) && path.length > 2 && slice_ends_with(path, quote))
        path = (slice){path.data + 1, path.length - 2};
    *use->named = (policy_file){use->directive->names, path};
    return STATUS_OK;
}

static status name_variables(directive_use *use) {
    return slice_contains(use->arguments, '=') ? wrong_form(use->directive) : name_file(use);
}

slice policy_take_name(slice *names) {
    slice name = {0};
    while (!name.length && names->length) {
        size_t length = 0;
        while (length < names->length && names->data[length] != ',' && !ascii_is_blank(names->data[length]))
            length++;
        name = slice_take(names, length);
        slice_take(names, 1);
    }
    return name;
}

// The message must not repeat the line, which may hold a value.
static status name_secrets(directive_use *use) {
    for (slice rest = use->arguments, name; (name = policy_take_name(&rest)).length;)
        if (!slice_all(name, ascii_is_word) || ascii_is_digit(*name.data))
            return failure(STATUS_INVALID, "a `secret` line takes only names, such as API_KEY; a value, a "
                                           "host or a source goes to `stile secret set`");
    return name_file(use);
}

static status name_default(directive_use *use) {
    slice value = use->arguments, name = slice_cut(&value, '=');
    return name.length && slice_all(name, ascii_is_word) && value.length ? name_file(use)
                                                                         : wrong_form(use->directive);
}

static status check_path(slice path) {
    if (path_variable_count(path))
        return STATUS_OK;
    if (!path.length || path.data[0] == '$' ||
        (path.data[0] == '~' && path.length > 1 && path.data[1] != '/'))
        return failure(STATUS_INVALID,
                       "only ~/ and ${NAME:-DEFAULT} are expanded in a path; write this one in full");
    return STATUS_OK;
}

static status name_path(directive_use *use) {
    TRY(name_file(use));
    return check_path(use->named->path);
}

// The path must not be relative: within the project, a link that the agent planted could lead it anywhere.
static status name_outside_path(directive_use *use) {
    TRY(name_path(use));
    if (!slice_contains(SLICE("/~$"), use->named->path.data[0]))
        return failure(STATUS_INVALID, "a `%s` path starts with / or ~/", use->directive->keyword);
    return STATUS_OK;
}

static status check_listen(slice where) {
    if (slice_skip(&where, SLICE("tls:")))
        return endpoint_parse(where, &(endpoint){0});
    if (!slice_skip(&where, SLICE("unix:")))
        return endpoint_parse(where, &(endpoint){0});
    size_t most = sizeof(struct sockaddr_un){0}.sun_path - 1;
    if (!slice_starts_with(where, SLICE("/")) || where.length > most)
        return failure(STATUS_INVALID, "unix: takes an absolute path of at most %zu bytes", most);
    return STATUS_OK;
}

static status apply_listen(directive_use *use) {
    policy_settings *settings = &use->policy->settings;
    TRY(check_listen(use->arguments));
    for (size_t i = 0; i < settings->listen_count; i++)
        if (slice_is(use->arguments, settings->listen[i]))
            return STATUS_OK;
    slice copy;
    TRY(arena_copy(&use->policy->memory, use->arguments, &copy));
    const char **list =
        arena_grow(&use->policy->memory, settings->listen, settings->listen_count, sizeof *list);
    if (!list)
        return failure_memory();
    list[settings->listen_count++] = copy.data;
    settings->listen = list;
    return STATUS_OK;
}

static status apply_dns(directive_use *use) {
    policy_settings *settings = &use->policy->settings;
    endpoint server = {.port = DNS_PORT};
    if (!address_parse(use->arguments, &server.address) &&
        (endpoint_parse(use->arguments, &server) || server.port == 0))
        return wrong_form(use->directive);
    endpoint *list = arena_grow(&use->policy->memory, settings->dns, settings->dns_count, sizeof *list);
    if (!list)
        return failure_memory();
    list[settings->dns_count++] = server;
    settings->dns = list;
    return STATUS_OK;
}

static status find_fixed(policy *self, const host *name, fixed_addresses **out) {
    *out = table_get(&self->fixed, host_view(name));
    if (*out)
        return STATUS_OK;
    slice key;
    TRY(arena_copy(&self->memory, host_view(name), &key));
    *out = arena_allocate(&self->memory, sizeof **out);
    return *out ? table_put(&self->fixed, key, *out) : failure_memory();
}

static status apply_resolve(directive_use *use) {
    host name, answer;
    if (host_parse_typed(slice_next_word(&use->arguments), &name) || name.is_address ||
        host_parse(slice_trim(use->arguments), &answer) || !answer.is_address)
        return wrong_form(use->directive);
    fixed_addresses *fixed = NULL;
    TRY(find_fixed(use->policy, &name, &fixed));
    if (fixed->count == FIXED_ADDRESSES_MAX)
        return failure(STATUS_INVALID, "a name can have at most %d resolve lines", FIXED_ADDRESSES_MAX);
    ip_address *list = arena_grow(&use->policy->memory, fixed->items, fixed->count, sizeof *list);
    if (!list)
        return failure_memory();
    list[fixed->count++] = answer.address;
    fixed->items = list;
    return STATUS_OK;
}

static status apply_timeout(directive_use *use) {
    policy_settings *settings = &use->policy->settings;
    slice which = slice_next_word(&use->arguments);
    milliseconds *field = slice_is_any_case(which, "ask")       ? &settings->ask_timeout
                          : slice_is_any_case(which, "connect") ? &settings->connect_timeout
                          : slice_is_any_case(which, "drain")   ? &settings->drain_timeout
                          : slice_is_any_case(which, "idle")    ? &settings->idle_timeout
                                                                : NULL;
    if (!field)
        return wrong_form(use->directive);
    milliseconds duration = 0;
    TRY(clock_parse_duration(slice_trim(use->arguments), &duration));
    if (duration == 0)
        return failure(STATUS_INVALID, "a timeout cannot be zero; write one like 90s");
    *field = duration;
    return STATUS_OK;
}

static status classify_guard(slice word, guard_item *out) {
    if (slice_skip(&word, SLICE("re:"))) {
        out->kind = GUARD_PATTERN;
        OWNED(pattern_free) pattern *tried = NULL;
        TRY(pattern_new(word, PATTERN_ANYWHERE, &tried));
        return pattern_find(tried, SLICE(""), 0, &word) == STATUS_NOT_FOUND
                   ? STATUS_OK
                   : failure(STATUS_INVALID,
                             "the pattern matches empty text, and so every request; narrow it");
    }
    if (slice_skip(&word, SLICE("preset="))) {
        out->kind = slice_is(word, "files")  ? GUARD_USUAL_FILES
                    : slice_is(word, "keys") ? GUARD_USUAL_KEYS
                                             : GUARD_PROJECT_ENV;
        return out->kind != GUARD_PROJECT_ENV || slice_is(word, "env")
                   ? STATUS_OK
                   : failure(STATUS_INVALID, "write preset=files or preset=keys or preset=env");
    }
    return check_path(word);
}

// A word in quotes may hold blanks.
static status apply_guard(directive_use *use) {
    policy *rules = use->policy;
    policy_settings *settings = &rules->settings;
    for (slice rest = use->arguments; rest.length; rest = slice_trim(rest)) {
        char quote = rest.data[0];
        bool is_quoted = (quote == '"' || quote == '\'') && slice_take(&rest, 1).length;
        if (is_quoted && !slice_contains(rest, quote))
            return failure(STATUS_INVALID, "a quote is not closed");
        slice word = is_quoted ? slice_cut(&rest, quote) : slice_next_word(&rest);
        guard_item *list = arena_grow(&rules->memory, settings->guards, settings->guard_count, sizeof *list);
        if (!list)
            return failure_memory();
        settings->guards = list;
        TRY(arena_copy(&rules->memory, word, &word));
        list[settings->guard_count] = (guard_item){GUARD_PATH, word.data, rules->source, rules->line};
        TRY(classify_guard(word, &list[settings->guard_count++]));
    }
    return STATUS_OK;
}

static status apply_upstream(directive_use *use) {
    upstream *chosen = &use->policy->settings.upstream;
    if (chosen->kind)
        return failure(STATUS_INVALID, "there is an `upstream` line already; keep one");
    TRY(upstream_parse(use->arguments, &use->policy->memory, chosen));
    if (chosen->kind == UPSTREAM_PAC && !upstream_pac_is_url(chosen))
        *use->named = (policy_file){POLICY_FILE_PAC, chosen->pac};
    return STATUS_OK;
}

static status apply_forbid(directive_use *use) {
    return forbidden_parse(use->arguments, &use->policy->settings.forbidden);
}

static status apply_require(directive_use *use) {
    slice what = slice_next_word(&use->arguments), source = slice_trim(use->arguments);
    if (slice_is(what, "review") && !source.length) {
        use->policy->settings.requires_review = true;
        return STATUS_OK;
    }
    if (slice_is(what, "strict") && !source.length) {
        use->policy->settings.requires_strict = true;
        *use->named = (policy_file){POLICY_FILE_PRESETS, what};
        return STATUS_OK;
    }
    if (!slice_is(what, "key-source") || !(slice_is(source, "keyring") || slice_is(source, "passphrase")))
        return wrong_form(use->directive);
    use->policy->settings.key_source = slice_is(source, "keyring") ? "keyring" : "passphrase";
    return STATUS_OK;
}

static status apply_workers(directive_use *use) {
    uint64_t count = 0;
    if (!slice_to_number(use->arguments, WORKERS_MAX, &count) || !count)
        return failure(STATUS_INVALID, "there can be 1 to %d workers", WORKERS_MAX);
    use->policy->settings.workers = (unsigned)count;
    return STATUS_OK;
}

static status apply_log(directive_use *use) {
    slice rest = use->arguments;
    if (slice_is_any_case(slice_next_word(&rest), "keep"))
        return use->policy->in_project
                   ? failure(STATUS_INVALID,
                             "`log keep` belongs in the user's rules, since all projects share the log")
                   : log_keep_parse(slice_trim(rest), &use->policy->settings.log_keep);
    bool syslog = slice_is_any_case(use->arguments, "syslog"),
         out = slice_is_any_case(use->arguments, "stdout");
    use->policy->settings.logs_to_syslog |= syslog;
    use->policy->settings.logs_to_stdout |= out;
    return syslog || out ? STATUS_OK : wrong_form(use->directive);
}

static const directive directives[] = {
    {"certificate", name_file, "FILE", POLICY_FILE_CERTIFICATE, .least = AUTHOR_USER},
    {"credentials", apply_credentials, "own", .least = AUTHOR_CLIENT},
    {"default", apply_default, "ask|deny", .least = AUTHOR_CLIENT},
    {"dns", apply_dns, "ADDR:PORT", .least = AUTHOR_USER, .routes = true},
    {"env", name_variables, "NAME...", POLICY_FILE_VARIABLES, .least = AUTHOR_USER},
    {"forbid", apply_forbid, "WORD...", .least = AUTHOR_MANAGER},
    {"guard", apply_guard, "PATH|re:PATTERN|preset=files|preset=keys|preset=env ...", .least = AUTHOR_USER},
    {"hide", name_path, "PATH", POLICY_FILE_HIDDEN, .least = AUTHOR_CLIENT},
    {"history", name_outside_path, "PATH", POLICY_FILE_HISTORY, .least = AUTHOR_CLIENT},
    {"hold", name_path, "PATH", POLICY_FILE_HELD, .least = AUTHOR_CLIENT},
    {"include", name_file, "FILE", POLICY_FILE_RULES, .least = AUTHOR_CLIENT},
    {"inspect", apply_inspect, "all", .least = AUTHOR_CLIENT},
    {"keys", name_path, "PATH", POLICY_FILE_KEYS, .least = AUTHOR_CLIENT},
    {"limit", apply_limit, "models|reads|environment|secrets ...", .least = AUTHOR_CLIENT},
    {"listen", apply_listen, "ADDR:PORT|tls:ADDR:PORT|unix:PATH", .least = AUTHOR_USER},
    {"lock", apply_lock, "", .least = AUTHOR_CLIENT},
    {"log", apply_log, "syslog|stdout|keep DURATION", .least = AUTHOR_USER},
    {"login", name_file, "NAME [FILE]", POLICY_FILE_LOGIN, .least = AUTHOR_CLIENT},
    {"private", name_outside_path, "PATH", POLICY_FILE_PRIVATE, .least = AUTHOR_CLIENT},
    {"read", name_path, "PATH", POLICY_FILE_READABLE, .least = AUTHOR_CLIENT},
    {"readonly", name_path, "PATH", POLICY_FILE_READ_ONLY, .least = AUTHOR_CLIENT},
    {"registry", name_file, "npm|apt|conda [OPTION...]", POLICY_FILE_REGISTRY, .least = AUTHOR_CLIENT},
    {"require", apply_require, "key-source keyring|key-source passphrase|review|strict",
     .least = AUTHOR_MANAGER},
    {"resolve", apply_resolve, "NAME ADDR", .least = AUTHOR_USER, .routes = true},
    {"secret", name_secrets, "NAME...", POLICY_FILE_SECRETS, .least = AUTHOR_CLIENT},
    {"setenv", name_default, "NAME=VALUE", POLICY_FILE_DEFAULTS, .least = AUTHOR_USER},
    {"sign", apply_sign, "git [ask]", .least = AUTHOR_USER},
    {"socket", name_path, "PATH", POLICY_FILE_SOCKET, .least = AUTHOR_USER},
    {"state", name_outside_path, "PATH", POLICY_FILE_STATE, .least = AUTHOR_CLIENT},
    {"timeout", apply_timeout, "ask|connect|idle|drain DURATION", .least = AUTHOR_USER},
    {"trust", name_file, "FILE", POLICY_FILE_ROOTS, .least = AUTHOR_USER, .routes = true},
    {"upstream", apply_upstream, "URL|pac FILE|pac URL|none [OPTION...]", .least = AUTHOR_USER,
     .routes = true},
    {"use", name_file, "PRESET...", POLICY_FILE_PRESETS, .least = AUTHOR_CLIENT},
    {"version", apply_version, "1", .least = AUTHOR_CLIENT},
    {"workers", apply_workers, "N", .least = AUTHOR_USER},
    {"write", name_path, "PATH", POLICY_FILE_WRITABLE, .least = AUTHOR_CLIENT},
};

static status apply(directive_use *use) {
    const directive *used = use->directive;
    if (use->policy->author > used->least)
        return failure(STATUS_INVALID, "`%s` belongs in the %s rules", used->keyword,
                       used->least == AUTHOR_MANAGER ? "managed" : "user's");
    if (used->routes && use->policy->author != AUTHOR_MANAGER)
        TRY(forbidden_check(use->policy->settings.forbidden, FORBID_ROUTING, used->keyword));
    return use->arguments.length || !*used->form ? used->apply(use) : wrong_form(used);
}

static status explain_unknown(slice keyword) {
    suggestion near = {.typed = keyword};
    for (verdict each = VERDICT_DENY; each <= VERDICT_ALLOW; each++)
        suggest_offer(&near, verdict_name(each));
    for (size_t i = 0; i < COUNT(directives); i++)
        suggest_offer(&near, directives[i].keyword);
    if (near.best)
        return failure(STATUS_INVALID, "unknown directive \"%.*s\"; did you mean %s?", SLICE_ARGS(keyword),
                       near.best);
    CLEANUP(rule_line_free) rule_line meant = {0};
    if (rule_line_parse(VERDICT_ALLOW, keyword, &meant) == STATUS_OK)
        return failure(STATUS_INVALID, "a target needs allow, ask or deny before it, like `%s`",
                       meant.items[0].rule.text);
    if (slice_find(keyword, SLICE("://")) != SLICE_NOWHERE)
        return STATUS_INVALID; // the message already gives the line that was meant
    // An include of the wrong file must not print its secrets.
    slice shown = slice_head(slice_cut(&keyword, '='), 16);
    return failure(STATUS_INVALID, "unknown directive \"%.*s\"; a rule starts with allow, ask or deny",
                   SLICE_ARGS(shown));
}

static const directive *find_directive(slice keyword) {
    for (const directive *each = directives; each < directives + COUNT(directives); each++)
        if (slice_is_any_case(keyword, each->keyword))
            return each;
    return NULL;
}

bool policy_has_directive(slice keyword) {
    return find_directive(keyword) != NULL;
}

status policy_check_for_repository(slice line) {
    line_parts parts;
    TRY(line_split(line, &parts));
    const directive *found = find_directive(parts.keyword);
    if (!found || slice_list_has(SLICE("use,hide,hold,read,write,secret,version"), slice_of(found->keyword)))
        return STATUS_OK;
    return failure(STATUS_INVALID,
                   "`%s` belongs in your own rules; a project's file may hold only allow, ask, deny, use, "
                   "hide, hold, read, write and secret",
                   found->keyword);
}

status directive_apply(policy *self, const line_parts *line, policy_file *named) {
    const directive *found = find_directive(line->keyword);
    return found ? apply(&(directive_use){found, self, line->arguments, named})
                 : explain_unknown(line->keyword);
}
