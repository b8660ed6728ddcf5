#include "proxy/actions/git.h"

#include "proxy/actions/git_commands.h"
#include "proxy/actions/github_paths.h"
#include "proxy/actions/strict_json.h"

typedef struct {
    const char *method, *ending;
    const char *name;
    git_verb verb;
    git_need need;
    const char *media_type; // without it, another route with such a path could take the body
} git_route;

static const git_route smart_routes[] = {
    {"GET", "/info/refs", .need = GIT_NEEDS_NO_BODY},
    {"POST", "/git-upload-pack", NULL, GIT_FETCH, GIT_NEEDS_NO_BODY, "application/x-git-upload-pack-request"},
    {"POST", "/git-upload-archive", NULL, GIT_FETCH, GIT_NEEDS_NO_BODY,
     "application/x-git-upload-archive-request"},
    {"POST", "/git-receive-pack", NULL, GIT_PUSH, GIT_NEEDS_COMMANDS,
     "application/x-git-receive-pack-request"},
    {0},
};

#define LFS_JSON "application/vnd.git-lfs+json"

static const git_route lfs_routes[] = {
    {"POST", "/objects/batch", "lfs-upload", GIT_PUSH, GIT_NEEDS_JSON, LFS_JSON},
    {"POST", "/locks/verify", NULL, GIT_NO_VERB, GIT_NEEDS_JSON, LFS_JSON},
    {"POST", "/**/verify", "lfs-upload", GIT_PUSH, GIT_NEEDS_JSON, LFS_JSON},
    {"GET", "/objects/**", "lfs-download", GIT_FETCH, GIT_NEEDS_NO_BODY, NULL},
    {"PUT", "/objects/**", "lfs-upload", GIT_PUSH, GIT_NEEDS_NO_BODY, NULL},
    {"GET", "/locks", "lfs-locks", GIT_FETCH, GIT_NEEDS_NO_BODY, NULL},
    {"POST", "/locks/**", "lfs-lock", GIT_PUSH, GIT_NEEDS_JSON, LFS_JSON},
    {0},
};

// GitHub serves LFS from a host of its own too, straight below each repository.
static const char *lfs_root(const action_source *request) {
    return slice_is(host_view(&request->to->host), "lfs.github.com") ? "" : "/info/lfs";
}

static bool is_for_lfs(const action_source *request) {
    return !*lfs_root(request) || source_has_path(request, "/**/info/lfs/**", MATCH_TO_RESTRICT);
}

static bool has_ending(const action_source *request, const char *start, const git_route *route) {
    char pattern[64];
    text_format(pattern, sizeof pattern, "%s%s%s", start, is_for_lfs(request) ? lfs_root(request) : "",
                route->ending);
    return source_has_path(request, pattern, MATCH_TO_GRANT);
}

// NULL unless every reading of the path is that route's.
static const git_route *find_route(const action_source *request) {
    // A forge's API takes a file's name as the end of a path, and that name could be any of git's.
    if (source_has_path(request, "/api/*/repos/** /api/*/repositories/** /api/*/projects/**",
                        MATCH_TO_RESTRICT) ||
        github_path_moves_ref(request))
        return NULL;
    for (const git_route *each = is_for_lfs(request) ? lfs_routes : smart_routes; each->method; each++)
        if (source_has_method(request, each->method) && has_ending(request, "/**", each))
            return each;
    return NULL;
}

git_need git_find_need(const action_source *request) {
    slice type = {0};
    bool says_so = source_get_media_type(request, &type) == STATUS_OK &&
                   slice_is_any_case(slice_head(type, strlen("application/x-git-")), "application/x-git-");
    if (!says_so && !is_for_lfs(request) &&
        !source_has_path(request,
                         "/**/info/refs /**/git-upload-pack /**/git-upload-archive /**/git-receive-pack",
                         MATCH_TO_RESTRICT))
        return GIT_NOT_MEANT;
    const git_route *route = find_route(request);
    return route ? route->need : GIT_NEEDS_NO_BODY;
}

// With no service, the older "dumb" protocol begins a fetch.
static status read_service(const action_source *request, request_action *model) {
    CLEANUP(buffer_free) buffer service = {0};
    status result = form_get_parameter(source_get_query(request), "service", &service);
    TRY(result == STATUS_NOT_FOUND ? STATUS_OK : result);
    model->git = result || slice_is(buffer_view(&service), "git-upload-pack") ? GIT_FETCH : GIT_NO_VERB;
    if (!model->git && !slice_is(buffer_view(&service), "git-receive-pack"))
        return failure(STATUS_INVALID, "it asks for a service that git does not have");
    return STATUS_OK;
}

static status read_batch(const json_t *body, request_action *model) {
    const json_t *operation = NULL;
    TRY(strict_json_member(body, SLICE("operation"), &operation));
    if (slice_is(json_view(operation), "download")) {
        model->git = GIT_FETCH;
        model->name = SLICE("lfs-download");
    } else if (!slice_is(json_view(operation), "upload")) {
        return failure(STATUS_INVALID, "its LFS batch is neither a download nor an upload");
    }
    return STATUS_OK;
}

static status check_media_type(const action_source *request, const git_route *route) {
    slice type = {0};
    TRY(source_get_media_type(request, &type));
    if (request->head && route->media_type && !slice_is(type, route->media_type))
        return failure(STATUS_INVALID, "its Content-Type is not %s", route->media_type);
    return STATUS_OK;
}

status git_read(const action_source *request, request_action *model, action_reading *out) {
    const git_route *route = find_route(request);
    *model = (request_action){ACTION_GIT, TOPIC_GIT, .reach = REACH_UNKNOWN};
    if (!route)
        return failure(STATUS_INVALID, "it may be meant for git, but its method or path is not one of git's");
    if (has_ending(request, "/*/*", route))
        github_name_repository(request, "", model);
    out->reply = is_for_lfs(request) ? REPLY_AS_LFS : REPLY_AS_TEXT;
    TRY(check_media_type(request, route));
    request_action found = *model;
    found.git = route->verb;
    found.name = slice_of(route->name);
    if (route == smart_routes)
        TRY(read_service(request, &found));
    if (route == lfs_routes)
        TRY(read_batch(out->body, &found));
    // Before a large push, git sends an empty one to learn whether it must log in.
    bool is_probe = route->need == GIT_NEEDS_COMMANDS && request->is_whole && slice_is(request->body, "0000");
    if (route->need == GIT_NEEDS_COMMANDS && !is_probe)
        return git_commands_read(request->body, found, out);
    if (is_probe || !found.git) {
        found.kind = ACTION_HANDSHAKE;
        found.git = GIT_NO_VERB;
    }
    return action_list_add(&out->actions, found);
}
