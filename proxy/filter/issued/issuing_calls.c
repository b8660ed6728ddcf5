#include "proxy/filter/issued/issuing_calls.h"

#include "base/json.h"
#include "base/names/name_libraries.h"
#include "base/names/scope.h"

static bool has_path(const issuer *from, const char *patterns) {
    return scope_path_matches_any(patterns, from->path, MATCH_TO_GRANT);
}

static bool mentions(const issuer *from, const char *word) {
    return slice_find(from->path, slice_of(word)) != SLICE_NOWHERE;
}

// The search for a word comes first because it is cheap, and this runs for every request.
issuing_call issuing_call_recognise(const issuer *from, const issued_store *store) {
    if (issued_is_realm(store, from->to, from->path))
        return CALL_REGISTRY_TOKEN;
    if (mentions(from, "/batch") && slice_is(from->method, "POST") && has_path(from, "/**/objects/batch"))
        return CALL_LFS_BATCH;
    if (mentions(from, "/xet-") && has_path(from, "/api/*/*/xet-*-token/** /api/*/*/*/xet-*-token/**"))
        return CALL_XET_TOKEN;
    if (from->carried_issued && has_path(from, "/*/reconstruction*/** /reconstruction*/**"))
        return CALL_XET_RECONSTRUCTION;
    return CALL_NONE;
}

// https://distribution.github.io/distribution/spec/auth/token/#token-response-fields
static void read_registry_token(const issuer *from, const json_t *answer) {
    static const char *const names[] = {"token", "access_token"};
    for (size_t i = 0; i < COUNT(names); i++) {
        issued_item item = {ISSUED_REALM_TOKEN, .realm = from->to, .path = from->path,
                            .value = json_member_text(answer, names[i])};
        if (item.value.length)
            from->take(from->context, &item, issuer_is_trusted(from));
    }
}

// `headers` may be NULL.
static void take_url(const issuer *from, slice method, slice written, json_t *headers, bool is_trusted) {
    CLEANUP(issued_url_free) issued_url url = {0};
    if (!written.length || !issuer_resolve(from, written, &url))
        return;
    issued_item item = {ISSUED_URL, &url.to, .method = method, .path = buffer_view(&url.path)};
    from->take(from->context, &item, is_trusted);
    item.kind = ISSUED_HEADER;
    for (void *each = json_object_iter(headers); each; each = json_object_iter_next(headers, each)) {
        item.value = json_view(json_object_iter_value(each));
        from->take(from->context, &item, is_trusted);
    }
}

// https://github.com/git-lfs/git-lfs/blob/main/docs/api/batch.md. A batch is a POST even in a public clone.
// Its body names objects and no account, so a download counts with no credential.
static void read_lfs_batch(const issuer *from, const json_t *answer) {
    static const struct {
        const char *name, *method;
    } transfers[] = {{"download", "GET"}, {"upload", "PUT"}, {"verify", "POST"}};
    size_t index = 0;
    const json_t *object = NULL;
    json_array_foreach (json_object_get(answer, "objects"), index, object) {
        for (size_t i = 0; i < COUNT(transfers); i++) {
            const json_t *action = json_object_get(json_object_get(object, "actions"), transfers[i].name);
            take_url(from, slice_of(transfers[i].method), json_member_text(action, "href"),
                     json_object_get(action, "header"),
                     !from->carried_strangers && (i == 0 || from->carried_own));
        }
    }
}

// A token is good for any request to its host, so a host may issue one only within its own domain.
static bool may_issue_for(const host *issuing, const host *user) {
    if (name_libraries_load() || issuing->is_address || user->is_address)
        return false;
    slice own = slice_of(name_registrable_domain(issuing->text));
    slice theirs = slice_of(name_registrable_domain(user->text));
    return own.length && (slice_equal(own, theirs) ||
                          (slice_is(host_view(issuing), "huggingface.co") && slice_is(theirs, "hf.co")));
}

// https://huggingface.co/docs/xet/auth. A token that anyone can get is only for reading.
static void take_xet_token(const issuer *from, slice server, slice token) {
    CLEANUP(issued_url_free) issued_url url = {0};
    if (!server.length || !token.length || !issuer_resolve(from, server, &url) ||
        !may_issue_for(&from->to->host, &url.to.host))
        return;
    issued_item item = {ISSUED_BEARER, &url.to, .method = slice_of(from->carried_own ? "" : "GET"),
                        .value = token};
    from->take(from->context, &item, issuer_is_trusted(from));
}

// https://huggingface.co/docs/xet/download-protocol. Each member lists the parts of one stored block.
static void read_xet_blocks(const issuer *from, json_t *blocks) {
    for (void *each = json_object_iter(blocks); each; each = json_object_iter_next(blocks, each)) {
        size_t index = 0;
        const json_t *part = NULL;
        json_array_foreach (json_object_iter_value(each), index, part)
            take_url(from, SLICE("GET"), json_member_text(part, "url"), NULL, issuer_is_trusted(from));
    }
}

void issuing_call_read_head(const issuer *from, const http_head *response) {
    const http_field *token = http_head_find(response, "x-xet-access-token");
    const http_field *server = token ? http_head_find(response, "x-xet-cas-url") : NULL;
    if (server)
        take_xet_token(from, server->value, token->value);
}

// Each value takes memory many times its size once it is parsed.
static bool has_few_values(slice text) {
    enum { VALUES_MAX = 256 << 10 };
    size_t count = 0;
    for (size_t i = 0; i < text.length; i++)
        count += text.data[i] == ',' || text.data[i] == '[' || text.data[i] == '{';
    return count <= VALUES_MAX;
}

void issuing_call_read_body(const issuer *from, issuing_call call, slice body) {
    OWNED(json_decref) json_t *answer = NULL;
    if (!has_few_values(body) || json_parse(body, &answer))
        return;
    switch (call) {
    case CALL_REGISTRY_TOKEN:
        read_registry_token(from, answer);
        break;
    case CALL_LFS_BATCH:
        read_lfs_batch(from, answer);
        break;
    case CALL_XET_TOKEN:
        take_xet_token(from, json_member_text(answer, "casUrl"), json_member_text(answer, "accessToken"));
        break;
    case CALL_XET_RECONSTRUCTION:
        read_xet_blocks(from, json_object_get(answer, "fetch_info"));
        read_xet_blocks(from, json_object_get(answer, "xorbs")); // in the second version of the call
        break;
    case CALL_NONE:
        break;
    }
}
