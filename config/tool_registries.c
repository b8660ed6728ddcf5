#include "config/tool_registries.h"

#include "base/os/file.h"
#include "base/os/text_file.h"
#include "proxy/policy/typed_url.h"

#include <glob.h>

typedef struct {
    const char *name, *paths;
    // Whether a line's URLs count. `key` is the last word that started a line with no indentation.
    bool (*counts)(slice key);
    const char *advice, *advice_for_system;
} tool;

static bool counts_for_npm(slice key) {
    return slice_is(key, "registry") ||
           (slice_starts_with(key, SLICE("@")) && slice_ends_with(key, SLICE(":registry")));
}

static bool counts_for_apt(slice key) {
    return slice_list_has(SLICE("deb,deb-src,URIs:"), key);
}

static bool counts_for_conda(slice key) {
    return slice_list_has(
        SLICE("channels:,channel_alias:,default_channels:,custom_channels:,mirrored_channels:"), key);
}

static const tool tools[] = {
    {"npm", "/usr/local/etc/npmrc /usr/etc/npmrc /etc/npmrc ~/.npmrc", counts_for_npm,
     "name it there: cd / && npm config set registry \"$(npm config get registry)\"",
     "put registry=URL in /etc/npmrc"},
    {"apt", "/etc/apt/sources.list /etc/apt/sources.list.d/*.list /etc/apt/sources.list.d/*.sources",
     counts_for_apt, "allow your mirror with `stile allow HOST methods=GET,HEAD`",
     "put `allow HOST methods=GET,HEAD` in place of this line"},
    {"conda",
     "/etc/conda/.condarc /etc/conda/condarc ~/.config/conda/.condarc ~/.conda/.condarc ~/.condarc "
     "~/.mambarc",
     counts_for_conda, "name it there: conda config --set channel_alias URL",
     "put `channel_alias: URL` in /etc/conda/condarc"},
};

static void add_url(const tool *by, slice key, slice url, tool_registries *out) {
    typed_url parsed;
    size_t length = 0;
    while (length < url.length && !slice_contains(SLICE(" \t\"',]"), url.data[length]))
        length++;
    url.length = length;
    if (typed_url_parse(url, &parsed) || !parsed.is_http)
        return;
    buffer_printf(&out->targets, "%s%c", typed_url_target(&parsed).text, '\0');
    if (by->counts == counts_for_npm && !slice_contains(url, '@'))
        buffer_printf(&out->variables, "npm_config_%.*s=%.*s%c", SLICE_ARGS(key), SLICE_ARGS(url), '\0');
}

static status read_settings(const tool *by, const char *path, tool_registries *out) {
    CLEANUP(buffer_free) buffer text = {.ceiling = 1 << 20};
    status result = text_file_read(path, &text, NULL);
    TRY(result == STATUS_NOT_FOUND ? STATUS_OK : result);
    slice key = {0};
    for (slice rest = buffer_view(&text); rest.length;) {
        slice line = slice_cut(&rest, '\n');
        line = slice_cut(&line, '#');
        if (by->counts == counts_for_npm)
            line = slice_cut(&line, ';');
        slice start = line;
        if (line.length &&
            !slice_contains(by->counts == counts_for_conda ? SLICE(" \t-") : SLICE(""), line.data[0])) {
            start = slice_cut(&start, '=');
            key = slice_next_word(&start);
        }
        for (size_t at; by->counts(key) && (at = slice_find(line, SLICE("http"))) != SLICE_NOWHERE;) {
            line = slice_after(line, at);
            if (slice_starts_with(line, SLICE("http://")) || slice_starts_with(line, SLICE("https://")))
                add_url(by, key, line, out);
            slice_next_word(&line);
        }
    }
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
        buffer_printf(is_users && by->counts == counts_for_npm ? &out->hidden : &out->files, "%s%c",
                      path.text, '\0');
        return is_users && only_systems ? STATUS_OK : read_settings(by, path.text, out);
    }
    buffer_printf(&out->files, "%s/%c", file_path_parent(path.text).text, '\0');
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
        TRY(buffer_status(&out->files));
        TRY(buffer_status(&out->hidden));
        if (!buffer_length(&out->targets) && only_systems)
            return failure(
                STATUS_INVALID,
                "under `forbid allow` only the system's %s settings count, and they name no host; %s",
                each->name, each->advice_for_system);
        if (!buffer_length(&out->targets))
            return failure(STATUS_INVALID, "neither your nor the system's %s settings name a host; %s",
                           each->name, each->advice);
        return STATUS_OK;
    }
    return failure(STATUS_INVALID, "stile reads the settings of npm, apt and conda");
}

void tool_registries_free(tool_registries *self) {
    buffer_free(&self->targets);
    buffer_free(&self->files);
    buffer_free(&self->hidden);
    buffer_free(&self->variables);
}
