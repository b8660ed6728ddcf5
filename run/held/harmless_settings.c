#include "run/held/harmless_settings.h"

#include "base/ascii.h"
#include "base/names/repository.h"
#include "proxy/policy/judge.h"

static bool suits_a_remote(char c) {
    return ascii_is_alphanumeric(c) || slice_contains(SLICE("-_."), c);
}

static bool suits_a_path(char c) {
    return suits_a_remote(c) || slice_contains(SLICE("/+@~"), c);
}

static bool suits_a_ref(char c) {
    return (unsigned char)c > ' ' && c != 0x7f && !slice_contains(SLICE("~^:?*[\\"), c);
}

static bool is_word(slice text, bool (*suits)(char)) {
    return text.length && text.data[0] != '-' && slice_all(text, suits) &&
           slice_find(text, SLICE("..")) == SLICE_NOWHERE;
}

static const git_setting *find(const git_settings *in, const char *section, slice subsection,
                               const char *name) {
    char key[1024];
    return text_format(key, sizeof key, "%s.%.*s.%s", section, SLICE_ARGS(subsection), name)
               ? git_settings_find(in, slice_of(key))
               : NULL;
}

static bool is_allowed(const policy *rules, const authority *to, const char *path) {
    judge_query query = {to, slice_of(path ? "GET" : ""), slice_of(path), .now = clock_wall()};
    request_action fetch = {ACTION_GIT, TOPIC_GIT, .git = GIT_FETCH, .reach = REACH_UNKNOWN};
    slice name = slice_after(slice_head(query.path, query.path.length - strlen(path ? "/info/refs" : "")), 1);
    name.length -= slice_ends_with(name, SLICE(".git")) ? strlen(".git") : 0;
    if (repository_is_name(name)) {
        fetch.reach = REACH_ONE;
        fetch.repository = name;
    }
    action_list actions = {&fetch, 1, .read_for = TOPIC_GIT | TOPIC_REPOSITORY | TOPIC_GRAPHQL | TOPIC_MCP};
    query.actions = path ? &actions : NULL;
    rule_decision result = judge_request(rules, &query);
    return result.verdict == VERDICT_ALLOW && result.rule;
}

// http://, https://, ssh://, or USER@HOST:PATH. Git reaches an ssh remote over HTTPS under some presets.
static bool is_allowed_url(const policy *rules, slice url) {
    bool is_plain = slice_skip(&url, SLICE("http://")),
         is_http = is_plain || slice_skip(&url, SLICE("https://"));
    bool is_short = !is_http && !slice_skip(&url, SLICE("ssh://"));
    slice place = slice_cut(&url, is_short ? ':' : '/');
    bool has_user = slice_contains(place, '@');
    authority to;
    char path[1024];
    if ((has_user ? !is_word(slice_cut(&place, '@'), suits_a_remote) : is_short) ||
        slice_starts_with(place, SLICE("-")) ||
        authority_parse(place,
                        is_plain  ? 80
                        : is_http ? 443
                                  : 22,
                        &to) ||
        !is_word(url, suits_a_path) || !text_format(path, sizeof path, "/%.*s/info/refs", SLICE_ARGS(url)))
        return false;
    return is_http ? is_allowed(rules, &to, path)
                   : is_allowed(rules, &to, NULL) ||
                         (to.port == 22 && is_allowed(rules, &(authority){to.host, 443}, path));
}

static bool has_new_allowed_url(const settings_change *self, const char *section, slice name) {
    const git_setting *url = find(self->after, section, name, "url");
    return url && !url->earlier && !find(self->before, section, name, "url") &&
           is_allowed_url(self->rules, url->value);
}

// [+]refs/heads/X:refs/remotes/REMOTE/X
static bool is_usual_refspec(slice remote, slice spec) {
    slice_skip(&spec, SLICE("+"));
    slice from = slice_cut(&spec, ':');
    return slice_skip(&from, SLICE("refs/heads/")) && slice_skip(&spec, SLICE("refs/remotes/")) &&
           slice_equal(slice_cut(&spec, '/'), remote) && slice_equal(from, spec) &&
           (slice_is(from, "*") || is_word(from, suits_a_ref));
}

// Git saves a remote's URL, and then its refspec.
static bool suits_a_new_remote(const settings_change *self, const git_setting *item) {
    slice name = item->subsection;
    if (!is_word(name, suits_a_remote) || slice_is(name, "."))
        return false;
    if (git_setting_is(item, "remote", "url"))
        return has_new_allowed_url(self, "remote", name);
    bool has_url = find(self->before, "remote", name, "url") || has_new_allowed_url(self, "remote", name);
    return git_setting_is(item, "remote", "fetch") && has_url && is_usual_refspec(name, item->value);
}

// The remote is a name that the owner's settings will have, and never a URL.
static bool may_track(const settings_change *self, slice branch) {
    const git_setting *remote = find(self->after, "branch", branch, "remote"),
                      *earlier = find(self->retired, "branch", branch, "remote");
    if (!remote || remote->earlier || (earlier && !slice_equal(earlier->value, remote->value)))
        return false;
    const git_setting *kept = find(self->before, "branch", branch, "remote");
    return kept ? slice_equal(kept->value, remote->value)
                : slice_is(remote->value, ".") || find(self->before, "remote", remote->value, "url");
}

static bool suits_new_tracking(const settings_change *self, const git_setting *item) {
    slice value = item->value;
    const git_setting *earlier = git_settings_find(self->retired, item->key);
    if (!is_word(item->subsection, suits_a_ref) || !may_track(self, item->subsection) ||
        (earlier && !slice_equal(earlier->value, value)))
        return false;
    return git_setting_is(item, "branch", "remote") ||
           (git_setting_is(item, "branch", "rebase") && slice_is(value, "true")) ||
           (git_setting_is(item, "branch", "merge") && slice_skip(&value, SLICE("refs/")) &&
            is_word(value, suits_a_ref));
}

bool settings_change_is_harmless(const settings_change *self, const git_setting *item) {
    if (!git_settings_find(self->after, item->key))
        return git_setting_is(item, "branch",
                              "remote,merge,rebase,description,vscode-merge-base,gh-merge-base");
    if (git_settings_find(self->before, item->key) || git_settings_find(self->after, item->key)->earlier)
        return false;
    if (slice_is_any_case(item->section, "remote"))
        return suits_a_new_remote(self, item);
    if (slice_is_any_case(item->section, "branch"))
        return suits_new_tracking(self, item);
    if (git_setting_is(item, "submodule", "url,active") && is_word(item->subsection, suits_a_path))
        return git_setting_is(item, "submodule", "active")
                   ? slice_is(item->value, "true")
                   : has_new_allowed_url(self, "submodule", item->subsection);
    return slice_is(item->key, "lfs.repositoryformatversion")
               ? slice_is(item->value, "0")
               : git_setting_is(item, "lfs", "access") && slice_is(item->value, "basic");
}

bool git_setting_is_inert(const git_setting *self) {
    static const char *const inert[][2] = {
        {"core", "repositoryformatversion,filemode,bare,logallrefupdates,ignorecase,symlinks,"
                 "precomposeunicode,worktree,autocrlf,sparsecheckout,sparsecheckoutcone"},
        {"extensions", "objectformat,refstorage,worktreeconfig,relativeworktrees"},
        {"branch", "remote,merge,rebase"},
        {"remote", "url,fetch,tagopt,mirror"},
        {"submodule", "url,active"},
        {"user", "name,email"},
        {"lfs", "repositoryformatversion,access"},
    };
    bool names_a_helper =
        slice_find(self->value, SLICE("::")) != SLICE_NOWHERE && !slice_contains(self->value, '[');
    for (size_t i = 0; i < COUNT(inert); i++)
        if (git_setting_is(self, inert[i][0], inert[i][1]))
            return !names_a_helper && !slice_starts_with(self->value, SLICE("ext:"));
    return false;
}
