#include "cli/tools/tool_settings.h"

#include <limits.h>

static status put_json(json_t *made, buffer *out) {
    OWNED(json_decref) json_t *settings = made;
    size_t size = json_dumpb(settings, NULL, 0, JSON_INDENT(2));
    char *room = size ? buffer_reserve(out, size) : NULL;
    if (!room)
        return failure_memory();
    buffer_commit(out, json_dumpb(settings, room, size, JSON_INDENT(2)));
    buffer_put_byte(out, '\n');
    return buffer_status(out);
}

// Both ports are set: with only the first, the tool's own SOCKS proxy stays open.
static json_t *sandbox_of(const tool_facts *facts) {
    return json_pack("{s{s[] s[] si si sb} s{sO s[s] s[s] sO}}", "network", "allowedDomains", "deniedDomains",
                     "httpProxyPort", facts->port, "socksProxyPort", facts->port, "allowAllUnixSockets",
                     false, "filesystem", "denyRead", facts->closed, "allowRead", facts->open, "allowWrite",
                     ".", "denyWrite", facts->closed);
}

static status write_srt(const tool_facts *facts, buffer *out) {
    return put_json(sandbox_of(facts), out);
}

// In a permission rule, one slash starts at the settings file and two at the root.
static status write_claude(const tool_facts *facts, buffer *out) {
    json_t *sandbox = sandbox_of(facts), *denied = json_array();
    json_object_del(json_object_get(sandbox, "filesystem"), "allowWrite");
    json_object_set_new(sandbox, "enabled", json_true());
    json_object_set_new(sandbox, "allowUnsandboxedCommands", json_false());
    if (facts->is_managed)
        json_object_set_new(sandbox, "failIfUnavailable", json_true());
    for (size_t i = 0; i < 2 * json_array_size(facts->closed); i++) {
        const char *path = json_string_value(json_array_get(facts->closed, i / 2));
        json_array_append_new(
            denied, json_sprintf("%s(%s%s/**)", i % 2 ? "Edit" : "Read", *path == '/' ? "/" : "", path));
    }
    return put_json(json_pack("{s{ss ss} so s{so}}", "env", "HTTPS_PROXY", facts->url, "HTTP_PROXY",
                              facts->url, "sandbox", sandbox, "permissions", "deny", denied),
                    out);
}

// A JSON string is a TOML string too.
static status write_codex(const tool_facts *facts, buffer *out) {
    buffer_put_text(out, "default_permissions = \"stile\"\n\n");
    buffer_put_text(out, facts->is_managed
                             ? "[allowed_permission_profiles]\nstile = "
                               "true\n\n[experimental_network]\nenabled = true\nallow_upstream_proxy = true\n"
                             : "[features]\nnetwork_proxy = true\n");
    buffer_put_text(out,
                    "\n[permissions.stile]\nextends = \":workspace\"\n\n[permissions.stile.filesystem]\n");
    for (size_t i = 0; i <= json_array_size(facts->closed); i++) {
        bool is_open = i == json_array_size(facts->closed);
        OWNED(json_decref)
        json_t *path = is_open ? json_string(facts->open) : json_incref(json_array_get(facts->closed, i));
        char quoted[2 * PATH_MAX];
        size_t length = json_dumpb(path, quoted, sizeof quoted, JSON_ENCODE_ANY);
        buffer_printf(out, "%.*s = \"%s\"\n", (int)size_min(length, sizeof quoted), quoted,
                      is_open ? "read" : "deny");
    }
    buffer_put_text(out, "\n[permissions.stile.network]\nenabled = true\nallow_upstream_proxy = true\n\n"
                         "# Codex passes each host on to stile, which "
                         "decides.\n[permissions.stile.network.domains]\n\"*\" = \"allow\"\n");
    return buffer_status(out);
}

static status write_cursor(const tool_facts *facts, buffer *out) {
    return put_json(json_pack("{ss ss s[s] s{ss}}", "type", "workspace_readwrite", "readBoundary",
                              "workspace", "additionalReadonlyPaths", facts->open, "networkPolicy", "default",
                              "deny"),
                    out);
}

static status write_copilot(const tool_facts *facts, buffer *out) {
    return put_json(json_pack("{ss s{sb s{s{s{ss}} s{sO}}}}", "proxyUrl", facts->url, "sandbox", "enabled",
                              true, "userPolicy", "network", "proxy", "url", facts->url, "filesystem",
                              "deniedPaths", facts->closed),
                    out);
}

#define NEEDS_VARIABLES "start it after eval \"$(stile env)\""

static const tool_settings tools[] = {
    {"claude", "~/.claude/settings.json", "/etc/claude-code/managed-settings.json",
     NEEDS_VARIABLES ", for the CA and the stand-ins", write_claude},
    {"srt", "~/.srt-settings.json", NULL, NEEDS_VARIABLES ", for the CA and the stand-ins", write_srt},
    {"codex", "~/.codex/config.toml", "/etc/codex/requirements.toml",
     NEEDS_VARIABLES ": without HTTPS_PROXY these settings allow EVERY host", write_codex},
    {"cursor", "~/.cursor/sandbox.json", NULL,
     NEEDS_VARIABLES "; its sandbox cannot be pointed at a proxy, so its commands get no network",
     write_cursor},
    {"copilot", "~/.copilot/settings.json", NULL, NEEDS_VARIABLES ", for the CA and the stand-ins",
     write_copilot},
};

status tool_settings_find(const char *name, const tool_settings **out) {
    for (*out = tools; *out < tools + COUNT(tools); ++*out)
        if (strcmp((*out)->name, name) == 0)
            return STATUS_OK;
    return failure(STATUS_INVALID, "stile can write the settings of claude, srt, codex, cursor and copilot; "
                                   "for any other tool, use `stile run`");
}
