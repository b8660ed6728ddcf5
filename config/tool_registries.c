#include "config/tool_registries.h"

#include "base/os/file.h"
#include "base/os/text_file.h"
#include "proxy/policy/typed_url.h"
#include "vault/store/npmrc.h"

#include <glob.h>

typedef struct {
    const char *name, *paths;
    void (*read)(slice text, tool_registries *out);
    const char *advice, *advice_for_system;
} tool;

// False if it is no HTTP URL.
static bool add_url(slice url, tool_registries *out) {
    typed_url parsed;
    if (!(slice_starts_with(url, SLICE("http://")) || slice_starts_with(url, SLICE("https://"))) ||
        typed_url_parse(url, &parsed) || !parsed.is_http)
        return false;
    if (!text_list_has(&out->targets, typed_url_target(&parsed).text))
        text_list_add(&out->targets, slice_of(typed_url_target(&parsed).text));
    return true;
}

static void read_npm(slice text, tool_registries *out) {
    for (slice key, url; npmrc_next_registry(&text, &key, &url);)
        if (add_url(url, out) && !slice_contains(url, '@'))
            text_list_printf(&out->variables, "npm_config_%.*s=%.*s", SLICE_ARGS(key), SLICE_ARGS(url));
}

// Takes each URL that stands under one of `keys`. A line that starts with one of `indents` stays under the
// key before it.
static void read_keyed(slice text, slice keys, slice indents, tool_registries *out) {
    for (slice key = {0}; text.length;) {
        slice line = slice_cut(&text, '\n');
        line = slice_cut(&line, '#');
        if (line.length && !slice_contains(indents, line.data[0])) {
            slice start = line;
            start = slice_cut(&start, '=');
            key = slice_next_word(&start);
        }
        for (size_t at;
             slice_list_has(keys, key) && (at = slice_find(line, SLICE("http"))) != SLICE_NOWHERE;) {
            line = slice_after(line, at);
            size_t length = 0;
            while (length < line.length && !slice_contains(SLICE(" \t\"',]"), line.data[length]))
                length++;
            add_url(slice_head(line, length), out);
            slice_next_word(&line);
        }
    }
}

static void read_apt(slice text, tool_registries *out) {
    read_keyed(text, SLICE("deb,deb-src,URIs:"), SLICE(""), out);
}

static void read_conda(slice text, tool_registries *out) {
    read_keyed(text, SLICE("channels:,channel_alias:,default_channels:,custom_channels:,mirrored_channels:"),
               SLICE(" \t-"), out);
}

static const tool tools[] = {
    {"npm", NPMRC_PATHS, read_npm,
     "name it there: cd / && npm config set registry \"$(npm config get registry)\"",
     "put registry=URL in /etc/npmrc"},
    {"apt", "/etc/apt/sources.list /etc/apt/sources.list.d/*.list /etc/apt/sources.list.d/*.sources",
     read_apt, "allow your mirror with `stile allow HOST methods=GET,HEAD no-body`",
     "put `allow HOST methods=GET,HEAD no-body` in place of this line"},
    {"conda",
     "/etc/conda/.condarc /etc/conda/condarc ~/.config/conda/.condarc ~/.conda/.condarc ~/.condarc "
     "~/.mambarc",
     read_conda, "name it there: conda config --set channel_alias URL",
     "put `channel_alias: URL` in /etc/conda/condarc"},
};

static status read_settings(const tool *by, const char *path, tool_registries *out) {
    CLEANUP(buffer_free) buffer text = {.ceiling = 1 << 20};
    status result = text_file_read(path, &text, NULL);
    TRY(result == STATUS_NOT_FOUND ? STATUS_OK : result);
    by->read(buffer_view(&text), out);
    return STATUS_OK;
}

static status read_matches(const tool *by, slice written, bool only_systems, tool_registries *out) {
    file_path path;
    bool is_users = slice_skip(&written, SLICE("~"));
    const char *start = is_users ? getenv("HOME") : "";
    if (!start || (is_users && *start != '/'))
        return STATUS_OK;
    TRY(file_path_format(&path, "%s%.*s", start, SLICE_ARGS(written)));
    if (!slice_contains(written, '*')) {
        text_list_add(is_users && by->read == read_npm ? &out->hidden : &out->files, slice_of(path.text));
        return is_users && only_systems ? STATUS_OK : read_settings(by, path.text, out);
    }
    text_list_printf(&out->files, "%s/", file_path_parent(path.text).text);
    CLEANUP(globfree) glob_t found = {0};
    if (glob(path.text, 0, NULL, &found) == GLOB_NOSPACE)
        return failure_memory();
    for (size_t i = 0; i < found.gl_pathc; i++)
        TRY(read_settings(by, found.gl_pathv[i], out));
    return STATUS_OK;
}

status tool_registries_find(slice name, bool only_systems, tool_registries *out) {
    for (const tool *each = tools; each < tools + COUNT(tools); each++) {
        if (!slice_is(name, each->name))
            continue;
        for (slice paths = slice_of(each->paths); paths.length;)
            TRY(read_matches(each, slice_next_word(&paths), only_systems, out));
        TRY(text_list_status(&out->files));
        TRY(text_list_status(&out->hidden));
        if (!out->targets.count && only_systems)
            return failure(
                STATUS_INVALID,
                "under `forbid allow` only the system's %s settings count, and they name no host; %s",
                each->name, each->advice_for_system);
        if (!out->targets.count)
            return failure(STATUS_INVALID, "neither your nor the system's %s settings name a host; %s",
                           each->name, each->advice);
        return STATUS_OK;
    }
    return failure(STATUS_INVALID, "stile reads the settings of npm, apt and conda");
}

void tool_registries_free(tool_registries *self) {
    text_list_free(&self->targets);
    text_list_free(&self->files);
    text_list_free(&self->hidden);
    text_list_free(&self->variables);
}
