#include "proxy/actions/github_paths.h"

#include "base/ascii.h"
#include "base/encoding.h"
#include "base/names/glob.h"
#include "base/names/repository.h"
#include "proxy/actions/git_commands.h"
#include "proxy/actions/github_search.h"
#include "proxy/actions/strict_json.h"

// GitHub Enterprise Server has its API below a path, and not on a host of its own.
static const char *api_root(const action_source *request) {
    return slice_starts_with(request->path, SLICE("/api/v3/"))        ? "/api/v3"
           : slice_starts_with(request->path, SLICE("/api/uploads/")) ? "/api/uploads"
                                                                      : "";
}

bool github_is_graphql(const action_source *request, match_purpose purpose) {
    return source_has_path(request, "/graphql /api/graphql /api/v3/graphql", purpose);
}

static slice path_after(const action_source *request, const char *prefix, size_t segments) {
    slice path =
        slice_after(slice_head(request->path, slice_find_byte(request->path, '?')), strlen(prefix) + 1);
    while (segments--)
        slice_cut(&path, '/');
    return path;
}

void github_name_repository(const action_source *request, const char *prefix, request_action *out) {
    slice name = path_after(request, prefix, 0);
    name.length -= path_after(request, prefix, 2).length;
    name.length -= slice_ends_with(name, SLICE("/"));
    char pattern[256];
    bool is_sure = text_format(pattern, sizeof pattern, "%s/%.*s/**", prefix, SLICE_ARGS(name));
    name.length -= slice_ends_with(name, SLICE(".git")) ? strlen(".git") : 0;
    is_sure = is_sure && repository_is_name(name) && source_has_path(request, pattern, MATCH_TO_GRANT);
    out->reach = is_sure ? REACH_ONE : REACH_UNKNOWN;
    out->repository = is_sure ? name : SLICE("");
}

void github_put_ref(const char *folder, slice name, buffer *out) {
    bool is_whole = slice_starts_with(name, slice_of(folder));
    bool is_short = !is_whole && strcmp(folder, "refs/") != 0;
    if (is_short && glob_list_has(SLICE("refs/*,heads/*,tags/*"), name, MATCH_TO_RESTRICT)) {
        buffer_put_text(out, "refs/*");
        return;
    }
    buffer_put_text(out, is_short ? folder : "");
    buffer_put(out, name);
    if (git_is_ref_name(buffer_view(out)) && !slice_is(name, "HEAD"))
        return;
    buffer_clear(out);
    buffer_printf(out, "%s*", folder);
}

// The REST calls that move a ref, by their path within a repository. The first that matches counts.
typedef struct {
    const char *path;
    const char *folder;
    const char *member; // of the body, which names the ref; NULL if nothing does
    bool is_only_a_push;
    bool deletes_too;
    bool needs_member; // without it, the call moves nothing
} ref_route;

#define NAMED_BY_PATH "/git/refs/**"

static const ref_route ref_routes[] = {
    {"/git/refs", "refs/", "ref", .is_only_a_push = true},
    {NAMED_BY_PATH, "refs/", .is_only_a_push = true},
    {"/contents/**", "refs/heads/", "branch", .is_only_a_push = true},
    {"/merges", "refs/heads/", "base", .is_only_a_push = true},
    {"/merge-upstream", "refs/heads/", "branch", .is_only_a_push = true},
    {"/branches/**/rename", .folder = "refs/heads/", .deletes_too = true},
    {"/pulls/*/merge*", .folder = "refs/heads/"},
    {"/pulls/*/update-branch", .folder = "refs/heads/"},
    {"/pulls/*", "refs/heads/", "base", .needs_member = true},
    {"/code-scanning/alerts/*/autofix/commits", "refs/", .member = "target_ref"},
    {"/releases", "refs/tags/", .member = "tag_name"},
    {"/releases/*", "refs/tags/", .member = "tag_name"},
    {"/git/ref*/**", .folder = "refs/", .deletes_too = true},
    {"/import/**", .folder = "refs/"},
};

// Within a repository, which has a name or a number.
static bool has_route(const action_source *request, const char *route, match_purpose purpose) {
    char patterns[256];
    const char *root = purpose == MATCH_TO_GRANT ? api_root(request) : "/**";
    text_format(patterns, sizeof patterns, "%s/repos/*/*%s %s/repositories/*%s", root, route, root, route);
    return source_has_path(request, patterns, purpose);
}

bool github_path_is_rest(const action_source *request) {
    return has_route(request, "/**", MATCH_TO_RESTRICT);
}

// Rails takes an ending such as ".json" for a format, and not for part of the path.
static bool may_have_route(const action_source *request, const char *route) {
    char with_format[64];
    text_format(with_format, sizeof with_format, "%s.*", route);
    return has_route(request, route, MATCH_TO_RESTRICT) ||
           (!slice_ends_with(slice_of(route), SLICE("*")) &&
            has_route(request, with_format, MATCH_TO_RESTRICT));
}

static const ref_route *find_ref_route(const action_source *request) {
    for (size_t i = 0; i < COUNT(ref_routes) && !source_only_reads(request); i++)
        if (may_have_route(request, ref_routes[i].path))
            return &ref_routes[i];
    return NULL;
}

bool github_path_moves_ref(const action_source *request) {
    return find_ref_route(request) != NULL;
}

static void put_ref_in_path(const action_source *request, buffer *out) {
    CLEANUP(buffer_free) buffer name = {0};
    bool has_name = slice_starts_with(path_after(request, api_root(request), 0), SLICE("repos/"));
    percent_decode(path_after(request, api_root(request), has_name ? 4 : 3), &name);
    slice whole = buffer_view(&name);
    github_put_ref("refs/", slice_contains(whole, '%') || slice_contains(whole, ';') ? SLICE("") : whole,
                   out);
}

static status add_move(const action_source *request, const ref_route *route, request_action found,
                       action_reading *out) {
    CLEANUP(buffer_free) buffer ref = {0};
    const json_t *name = NULL;
    slice type = {0};
    // A parameter of the URL or of a form could override the body's.
    bool is_sure = has_route(request, route->path, MATCH_TO_GRANT) && !source_get_query(request).length &&
                   !request->override.length;
    bool has_one_body = !source_get_media_type(request, &type) &&
                        (slice_ends_with(type, SLICE("json")) || !slice_contains(request->body, '&'));
    bool is_in_path = slice_is(slice_of(route->path), NAMED_BY_PATH);
    if (route->needs_member && is_sure && has_one_body && out->body &&
        !strict_json_mentions(out->body, route->member))
        return action_list_add(&out->actions, found);
    if (is_sure && is_in_path)
        put_ref_in_path(request, &ref);
    else if (is_sure && has_one_body && route->member &&
             !strict_json_member(out->body, slice_of(route->member), &name))
        github_put_ref(route->folder, json_view(name), &ref);
    else
        buffer_printf(&ref, "%s*", has_route(request, route->path, MATCH_TO_GRANT) ? route->folder : "refs/");
    TRY(buffer_status(&ref));
    found.ref = buffer_view(&ref);
    found.topics = route->is_only_a_push && is_sure ? TOPIC_GIT : 0;
    for (git_verb each = GIT_PUSH; each <= GIT_DELETE; each++) {
        bool is_meant = !is_in_path ? each == GIT_PUSH
                        : source_has_method(request, "DELETE")
                            ? each == GIT_DELETE
                            : git_id_may_mean(json_member_text(out->body, "sha"), each);
        found.git = each;
        if (is_meant || route->deletes_too || !is_sure) {
            TRY(action_list_add(&out->actions, found));
            found.is_repeat = true;
        }
    }
    return STATUS_OK;
}

// A link to the next page names the repository by its number, of which its first node id is made.
static void name_numbered(const action_source *request, buffer *node, request_action *out) {
    slice rest = path_after(request, api_root(request), 1), number = slice_cut(&rest, '/');
    char pattern[64], id[64];
    out->reach = REACH_UNKNOWN;
    if (slice_all(number, ascii_is_digit) &&
        text_format(id, sizeof id, "010:Repository%.*s", SLICE_ARGS(number)) &&
        text_format(pattern, sizeof pattern, "%s/repositories/%.*s/**", api_root(request),
                    SLICE_ARGS(number)) &&
        source_has_path(request, pattern, MATCH_TO_GRANT))
        base64_encode(slice_of(id), BASE64_STANDARD, node);
    out->node = buffer_view(node);
}

static bool has_api_path(const action_source *request, const char *path, match_purpose purpose) {
    char pattern[64];
    text_format(pattern, sizeof pattern, "%s%s", api_root(request), path);
    return source_has_path(request, pattern, purpose);
}

// `storage` holds what the action points to.
static void find_reach(const action_source *request, buffer *storage, request_action *out) {
    char prefix[32];
    text_format(prefix, sizeof prefix, "%s/repos", api_root(request));
    bool reads = source_only_reads(request);
    if (has_api_path(request, "/repos/**", MATCH_TO_RESTRICT)) {
        github_name_repository(request, prefix, out);
    } else if (has_api_path(request, "/repositories/*/**", MATCH_TO_RESTRICT)) {
        name_numbered(request, storage, out);
    } else if (has_api_path(request, "/search/**", MATCH_TO_RESTRICT)) {
        bool is_sure = reads && !request->has_body &&
                       (has_api_path(request, "/search/issues", MATCH_TO_GRANT) ||
                        has_api_path(request, "/search/code", MATCH_TO_GRANT) ||
                        has_api_path(request, "/search/commits", MATCH_TO_GRANT)) &&
                       !form_get_parameter(source_get_query(request), "q", storage);
        out->name = SLICE("search");
        github_name_searched(is_sure ? buffer_view(storage) : SLICE(""), out);
    } else if (reads && (has_api_path(request, "/", MATCH_TO_GRANT) ||
                         has_api_path(request, "/user", MATCH_TO_GRANT) ||
                         has_api_path(request, "/meta", MATCH_TO_GRANT) ||
                         has_api_path(request, "/rate_limit", MATCH_TO_GRANT))) {
        out->reach = REACH_NEUTRAL;
    } else if (source_has_path(request, "/api/*/repos/** /api/*/repositories/** /api/*/search/**",
                               MATCH_TO_RESTRICT)) {
        out->reach = REACH_UNKNOWN;
    } else if (!*api_root(request) && !host_is_github_api(&request->to->host) &&
               source_has_path(request, "/*/*/**", MATCH_TO_RESTRICT)) {
        // What a form of the website does is not known.
        out->reach = REACH_UNKNOWN;
        if (reads)
            github_name_repository(request, "", out);
    }
}

status github_path_read(const action_source *request, action_reading *out) {
    CLEANUP(buffer_free) buffer storage = {0};
    request_action found = {.arguments = out->body};
    find_reach(request, &storage, &found);
    TRY(buffer_status(&storage));
    if (source_only_reads(request))
        return action_list_add(&out->actions, found);
    // Each of these makes or fills another repository.
    if (may_have_route(request, "/forks") || may_have_route(request, "/transfer") ||
        may_have_route(request, "/generate"))
        found = (request_action){.reach = REACH_UNKNOWN, .arguments = out->body};
    const ref_route *route = find_ref_route(request);
    if (route)
        return add_move(request, route, found, out);
    if (!source_has_method(request, "PATCH") && has_route(request, "", MATCH_TO_RESTRICT)) {
        found.git = GIT_DELETE; // of the repository, and so of every ref
        found.ref = SLICE("refs/*");
    }
    return action_list_add(&out->actions, found);
}
