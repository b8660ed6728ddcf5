#include "config/rule_files.h"

#include "base/os/path_variable.h"
#include "config/pem_files.h"
#include "config/presets.h"
#include "config/tool_registries.h"
#include "vault/store/registry_defaults.h"

#include <sys/stat.h>

enum { INCLUDE_DEPTH_MAX = 16 };

// A file that is being read, and those that led to it.
typedef struct open_file {
    const char *path;
    file_path identity;
    unsigned line, depth;
    const struct open_file *includer;
    bool is_preset;
    bool is_accepted; // the copy of a repository's file
    bool is_agents;   // preset, which must load where the tool of a `registry` line is not installed
} open_file;

typedef struct {
    rule_files *out;
    const rule_draft *draft;
    pacer *pace;
    const char *accepted; // the path of the copy
    text_list finished;   // the identity of each file that was read
    // Whose settings a `registry` line reads. For the managed rules, that depends on a line that
    // may come later.
    enum { SETTINGS_UNDECIDED, SETTINGS_OF_SYSTEM, SETTINGS_OF_BOTH } registries;
    bool has_skipped_registry, may_lack_defaults;
} loader;

static void loader_free(loader *self) {
    text_list_free(&self->finished);
}

// The stamp is taken before the file is read, so that a change in between is noticed later.
static void watch(rule_files *self, const char *path) {
    text_list_add(&self->paths, slice_of(path));
    self->stamp += file_stamp(path);
}

// The real path, which is the same through any symbolic link to the file.
static file_path identity_of(const char *path) {
    file_path real;
    if (!realpath(path, real.text))
        text_format(real.text, sizeof real.text, "%s", path);
    return real;
}

// Blames the line that named a file, if one did, for the last failure.
static status blame(const open_file *at) {
    return at ? failure(STATUS_INVALID, "%s:%u: %s", at->path, at->line, status_message()) : STATUS_INVALID;
}

// Never from the working directory: the agent can write there.
static status locate(slice written, const open_file *at, file_path *out) {
    if (slice_starts_with(written, SLICE("/")))
        return file_path_format(out, "%.*s", SLICE_ARGS(written));
    if (!slice_skip(&written, SLICE("~/")))
        return file_path_format(out, "%s/%.*s", file_path_parent(at->path).text, SLICE_ARGS(written));
    const char *user_home = getenv("HOME");
    if (!user_home || *user_home != '/')
        return failure(STATUS_INVALID, "HOME is not set to an absolute path; write the path in full");
    return file_path_format(out, "%s/%.*s", user_home, SLICE_ARGS(written));
}

static status read_roots(loader *self, const char *path) {
    watch(self->out, path);
    CLEANUP(buffer_free) buffer pem = {0};
    TRY(file_read(path, &pem));
    status result = pem_copy_certificates(buffer_view(&pem), &self->out->trusted);
    return result ? failure(result, "cannot trust %s: %s", path, status_message()) : STATUS_OK;
}

status rule_files_read_text(const char *path, buffer *out, text_style *style) {
    CLEANUP(buffer_free) buffer text = {0};
    TRY(text_file_read(path, &text, style));
    text_file_put_plain_spaces(buffer_view(&text), out);
    return buffer_status(out);
}

static status fetch(const loader *self, const open_file *file, buffer *out) {
    if (file->depth > INCLUDE_DEPTH_MAX)
        return failure(STATUS_INVALID, "includes are nested more than %d deep", INCLUDE_DEPTH_MAX);
    for (const open_file *outer = file->includer; outer; outer = outer->includer)
        if (strcmp(outer->identity.text, file->identity.text) == 0)
            return failure(STATUS_INVALID, "%s includes itself by way of this line; remove it", file->path);
    if (text_list_has(&self->finished, file->identity.text))
        return STATUS_OK;
    if (self->draft && (strcmp(self->draft->path, file->path) == 0 ||
                        strcmp(identity_of(self->draft->path).text, file->identity.text) == 0)) {
        buffer_put(out, self->draft->text);
        return buffer_status(out);
    }
    status result = rule_files_read_text(file->path, out, NULL);
    return result == STATUS_NOT_FOUND && !file->includer ? STATUS_OK : result;
}

static status note(text_list *list, slice item) {
    text_list_add(list, item);
    return text_list_status(list);
}

static status note_once(text_list *list, slice item) {
    OWNED(free) char *text = text_copy(item);
    if (!text)
        return failure_memory();
    return text_list_has(list, text) ? STATUS_OK : note(list, item);
}

static status note_secrets(rule_files *out, slice names) {
    for (slice name; (name = policy_take_name(&names)).length;)
        TRY(note_once(&out->needed_secrets, name));
    return STATUS_OK;
}

static status note_login(rule_files *out, slice words, const open_file *at) {
    slice name = slice_next_word(&words);
    file_path moved, path;
    TRY(login_format_check(name));
    const login_format *format = login_format_find(name);
    words = slice_trim(words);
    if (!words.length != !format->access)
        return failure(STATUS_INVALID, words.length ? "%s has no file" : "%s needs its file", format->name);
    slice kept = {0};
    if (words.length) {
        TRY(path_variable_expand(words, 0, &moved));
        TRY(locate(slice_of(moved.text), at, &path));
        TRY(arena_copy(&out->hidden.memory, slice_of(path.text), &kept));
        TRY(format->has_keys ? STATUS_OK : note_once(&out->hidden, kept));
    }
    login_line *logins = arena_grow(&out->hidden.memory, out->logins, out->login_count, sizeof *logins);
    if (!logins)
        return failure_memory();
    logins[out->login_count++] = (login_line){format, kept.data};
    out->logins = logins;
    return STATUS_OK;
}

static status note_defaults(rule_files *out, slice tool, const tool_registries *found) {
    if (!found->uses_defaults)
        return STATUS_OK;
    file_path path;
    TRY(registry_defaults_locate(&path));
    watch(out, path.text);
    TRY(note_once(&out->defaults_used, tool));
    return found->lacks_defaults ? note_once(&out->defaults_missing, tool) : STATUS_OK;
}

static status add_registries(loader *self, slice words, const open_file *at) {
    rule_files *out = self->out;
    if (self->registries == SETTINGS_UNDECIDED) {
        self->has_skipped_registry = true;
        return STATUS_OK;
    }
    CLEANUP(tool_registries_free) tool_registries found = {0};
    slice tool = slice_next_word(&words);
    registry_search how = {self->registries == SETTINGS_OF_SYSTEM, at->is_preset, self->may_lack_defaults,
                           at->is_agents};
    status result = tool_registries_find(tool, how, &found);
    TRY(note_defaults(out, tool, &found)); // even after a failure, so that a proxy sees the repair
    TRY(result);
    text_list_add_all(&out->settled, &found.files);
    text_list_add_all(&out->concealed, &found.hidden);
    text_list_add_all(&out->variables, &found.variables);
    for (size_t i = 0; i < found.targets.count; i++) {
        CLEANUP(buffer_free) buffer line = {0};
        buffer_printf(&line, "allow %s%.*s", found.targets.items[i], SLICE_ARGS(words));
        TRY(policy_add_line(out->policy, at->path, at->line, buffer_view(&line)));
    }
    TRY(text_list_status(&out->settled));
    return text_list_status(&out->concealed);
}

static status read_whole(loader *self, const char *path, buffer *out) {
    watch(self->out, path);
    buffer_clear(out);
    return text_file_read(path, out, NULL);
}

// NULL unless the kind is that of a line about a path of `stile run`.
static text_list *list_of(rule_files *self, policy_file_kind kind) {
    text_list *lists[POLICY_FILE_REGISTRY + 1] = {
        [POLICY_FILE_HIDDEN] = &self->hidden,       [POLICY_FILE_WRITABLE] = &self->writable,
        [POLICY_FILE_READ_ONLY] = &self->read_only, [POLICY_FILE_PRIVATE] = &self->private,
        [POLICY_FILE_READABLE] = &self->readable,   [POLICY_FILE_HELD] = &self->held,
        [POLICY_FILE_SOCKET] = &self->sockets,      [POLICY_FILE_STATE] = &self->state,
        [POLICY_FILE_HISTORY] = &self->history,     [POLICY_FILE_KEYS] = &self->key_files,
    };
    return lists[kind];
}

status rule_files_add_path(rule_files *self, policy_file_kind kind, const char *path) {
    return note(list_of(self, kind), slice_of(path));
}

// Handles what a line names, unless that is more rules to read.
static status follow(loader *self, const policy_file *named, const open_file *at) {
    rule_files *out = self->out;
    file_path path;
    if (list_of(out, named->kind)) {
        TRY(path_variable_expand(named->path, 0, &path));
        TRY(at->is_preset ? note(&out->from_presets, slice_of(path.text)) : STATUS_OK);
        return rule_files_add_path(out, named->kind, path.text);
    }
    if (named->kind == POLICY_FILE_VARIABLES)
        return note(&out->passed, named->path);
    if (named->kind == POLICY_FILE_SECRETS)
        return note_secrets(out, named->path);
    if (named->kind == POLICY_FILE_DEFAULTS)
        return note(&out->set, named->path);
    if (named->kind == POLICY_FILE_LOGIN)
        return note_login(out, named->path, at);
    if (named->kind == POLICY_FILE_REGISTRY)
        return add_registries(self, named->path, at);
    TRY(locate(named->path, at, &path));
    if (named->kind == POLICY_FILE_ROOTS)
        return read_roots(self, path.text);
    if (named->kind == POLICY_FILE_PAC)
        return read_whole(self, path.text, &out->pac);
    TRY(note(&out->concealed, slice_of(path.text)));
    TRY(read_whole(self, path.text, &out->certificate));
    return pem_check_identity(buffer_view(&out->certificate));
}

static status read_rules(loader *self, const char *path, const open_file *includer);
static status read_presets(loader *self, slice names, const open_file *user);

// NOLINTBEGIN(misc-no-recursion): INCLUDE_DEPTH_MAX bounds it, and a preset is read once
static status read_lines(loader *self, slice text, open_file *file) {
    while (text.length) {
        policy_file named;
        file_path other;
        slice line = slice_cut(&text, '\n');
        file->line++;
        pacer_step(self->pace);
        if (file->is_accepted && policy_check_for_repository(line))
            return blame(file);
        TRY(policy_read_line(self->out->policy, file->path, file->line, line, &named));
        if (named.kind == POLICY_FILE_RULES)
            TRY(locate(named.path, file, &other) ? blame(file) : read_rules(self, other.text, file));
        else if (named.kind == POLICY_FILE_PRESETS)
            TRY(read_presets(self, named.path, file));
        else if (named.kind != POLICY_FILE_NONE && follow(self, &named, file))
            return blame(file);
    }
    return STATUS_OK;
}

static status read_presets(loader *self, slice names, const open_file *user) {
    for (slice name; (name = policy_take_name(&names)).length;) {
        preset found;
        if (preset_find(name, &found))
            return blame(user);
        if (rule_files_use(self->out, found.name))
            continue;
        TRY(note(&self->out->presets, slice_of(found.name)));
        char source[64];
        text_format(source, sizeof source, "preset %s", found.name);
        if (read_lines(
                self, found.text,
                &(open_file){.path = source, .is_preset = true, .is_agents = preset_is_an_agents(&found)}))
            return blame(user);
    }
    return STATUS_OK;
}

static status read_rules(loader *self, const char *path, const open_file *includer) {
    watch(self->out, path);
    open_file file = {path,
                      identity_of(path),
                      0,
                      includer ? includer->depth + 1 : 0,
                      .includer = includer,
                      .is_accepted = path == self->accepted};
    CLEANUP(buffer_free) buffer text = {0};
    if (fetch(self, &file, &text))
        return blame(includer);
    TRY(read_lines(self, buffer_view(&text), &file));
    text_list_add(&self->finished, slice_of(file.identity.text));
    return STATUS_OK;
}
// NOLINTEND(misc-no-recursion)

// A link that leads nowhere is a managed file that cannot be read, and not the lack of one.
static status read_managed(loader *self) {
    struct stat about;
    if (lstat(MANAGED_RULES, &about) == 0 && stat(MANAGED_RULES, &about) < 0)
        return failure_errno("cannot read " MANAGED_RULES);
    TRY(policy_new(&self->out->policy));
    return read_rules(self, MANAGED_RULES, NULL);
}

// Under `forbid allow` the user's own settings must not choose hosts, wherever in the file that line is.
static status read_managed_with_registries(loader *self) {
    TRY(read_managed(self));
    if (self->has_skipped_registry) {
        bool forbids = policy_get_settings(self->out->policy)->forbidden & FORBID_ALLOW;
        self->registries = forbids ? SETTINGS_OF_SYSTEM : SETTINGS_OF_BOTH;
        rule_files_free(self->out);
        text_list_free(&self->finished);
        TRY(read_managed(self));
    }
    self->registries = SETTINGS_OF_BOTH;
    return STATUS_OK;
}

// `where` is NULL for the managed rules alone.
static status read_all(loader *self, const home *where) {
    TRY(read_managed_with_registries(self));
    if (!where)
        return STATUS_OK;
    policy_set_author(self->out->policy, AUTHOR_USER);
    TRY(read_rules(self, where->rules.text, NULL));
    policy_begin_project(self->out->policy);
    TRY(read_rules(self, where->project_rules.text, NULL));
    if (strcmp(where->worktree_rules.text, where->project_rules.text) != 0)
        TRY(read_rules(self, where->worktree_rules.text, NULL));
    self->accepted = where->accepted_rules.text;
    if (*self->accepted && read_rules(self, self->accepted, NULL))
        return failure(STATUS_INVALID,
                       self->draft ? "%s"
                                   : "%s. That is your copy of this project's .stile.conf, which `stile "
                                     "accept --forget` removes",
                       status_message());
    for (const char *const *each = where->presets; each && *each; each++)
        TRY(read_presets(self, slice_of(*each), NULL));
    if (where->client_rules.text[0]) {
        policy_set_author(self->out->policy, AUTHOR_CLIENT);
        TRY(read_rules(self, where->client_rules.text, NULL));
    }
    return text_list_status(&self->out->paths);
}

static status load(const home *where, loader how) {
    rule_files *out = how.out;
    *out = (rule_files){0};
    CLEANUP(loader_free) loader self = how;
    if (read_all(&self, where) == STATUS_OK)
        return STATUS_OK;
    // Half a policy may lack its deny rules.
    policy_free(TAKE(out->policy));
    buffer_free(&out->trusted);
    return STATUS_INVALID;
}

status rule_files_load_draft(const home *where, const rule_draft *draft, rule_files *out) {
    return load(where, (loader){.out = out, .draft = draft});
}

status rule_files_load_paced(const home *where, pacer *pace, rule_files *out) {
    return load(where, (loader){.out = out, .pace = pace});
}

status rule_files_load_incomplete(const home *where, rule_files *out) {
    return load(where, (loader){.out = out, .may_lack_defaults = true});
}

status rule_files_load_managed(rule_files *out) {
    return rule_files_load_incomplete(NULL, out);
}

bool rule_files_use(const rule_files *self, const char *preset_name) {
    return text_list_has(&self->presets, preset_name);
}

status rule_files_load(const home *where, rule_files *out) {
    return rule_files_load_draft(where, NULL, out);
}

void rule_files_free(rule_files *self) {
    policy_free(TAKE(self->policy));
    text_list *lists[] = {
        &self->paths,         &self->hidden,    &self->writable,      &self->read_only,
        &self->private,       &self->settled,   &self->concealed,     &self->presets,
        &self->variables,     &self->readable,  &self->held,          &self->sockets,
        &self->state,         &self->history,   &self->from_presets,  &self->passed,
        &self->set,           &self->key_files, &self->defaults_used, &self->defaults_missing,
        &self->needed_secrets};
    for (size_t i = 0; i < COUNT(lists); i++)
        text_list_free(lists[i]);
    buffer_free(&self->trusted);
    buffer_free(&self->certificate);
    buffer_free(&self->pac);
    *self = (rule_files){0};
}
