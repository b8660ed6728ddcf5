#include "base/os/home.h"

#include "base/ascii.h"
#include "base/encoding.h"
#include "base/names/client_name.h"
#include "base/os/project.h"

#include <openssl/sha.h>
#include <unistd.h>

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

// The XDG specification says to ignore a relative path, which here could also lead into
// the agent's workspace.
static status find_xdg(const char *name, const char *under_home, file_path *out) {
    const char *folder = variable(name);
    if (folder && *folder == '/')
        return file_path_format(out, "%s/stile", folder);
    folder = variable("HOME");
    if (!folder || *folder != '/')
        return failure(
            STATUS_INVALID,
            "HOME is not set to an absolute path; set it, or set STILE_HOME to a folder for stile's files");
    return file_path_format(out, "%s/%s/stile", folder, under_home);
}

status home_find_config(file_path *out) {
    const char *single = variable("STILE_HOME");
    return single ? file_path_make_absolute(single, out) : find_xdg("XDG_CONFIG_HOME", ".config", out);
}

static status find_folders(home *out) {
    TRY(home_find_config(&out->config));
    if (variable("STILE_HOME")) {
        out->data = out->state = out->runtime = out->config;
        return file_path_format(&out->cache, "%s/cache", out->state.text);
    }
    TRY(find_xdg("XDG_DATA_HOME", ".local/share", &out->data));
    TRY(find_xdg("XDG_STATE_HOME", ".local/state", &out->state));
    if (find_xdg("XDG_CACHE_HOME", ".cache", &out->cache))
        TRY(file_path_format(&out->cache, "%s/cache", out->state.text));
    const char *runtime = variable("XDG_RUNTIME_DIR");
    if (runtime && *runtime == '/' && access(runtime, W_OK) == 0)
        return file_path_format(&out->runtime, "%s/stile", runtime);
    out->runtime = out->state;
    return STATUS_OK;
}

// The folder's name, for a person to recognise, then a digest of its whole path.
static status name_project_rules(const home *self, const char *project, const char *ending, file_path *out) {
    CLEANUP(buffer_free) buffer name = {0};
    slice folder = slice_head(slice_of(file_path_name(project)), 40);
    for (size_t i = 0; i < folder.length; i++)
        buffer_put_byte(&name, (char)(ascii_is_alphanumeric(folder.data[i]) ? folder.data[i] : '_'));
    buffer_put_byte(&name, '-');
    uint8_t digest[SHA256_DIGEST_LENGTH];
    if (!SHA256((const uint8_t *)project, strlen(project), digest))
        return failure(STATUS_SYSTEM, "OpenSSL cannot compute SHA-256; check its configuration");
    hex_encode(slice_bytes(digest, 12), &name);
    TRY(buffer_status(&name));
    return file_path_format(out, "%s/projects/%s.%s", self->config.text, buffer_text(&name), ending);
}

status home_choose_project(home *self, const char *directory) {
    TRY(project_find(directory, &self->project));
    if (!project_find_shared_git(self->project.text, &self->repository))
        self->repository = self->project;
    else if (strcmp(file_path_name(self->repository.text), ".git") == 0)
        self->repository = file_path_parent(self->repository.text);
    TRY(name_project_rules(self, self->project.text, "conf", &self->worktree_rules));
    TRY(name_project_rules(self, self->repository.text, "accepted", &self->accepted_rules));
    return name_project_rules(self, self->repository.text, "conf", &self->project_rules);
}

status home_find(const char *rules_file, home *out) {
    file_path directory;
    if (!getcwd(directory.text, sizeof directory.text))
        return failure_errno("cannot find the working directory");
    out->client_rules.text[0] = '\0';
    out->presets = NULL;
    out->has_other_rules = rules_file != NULL;
    TRY(find_folders(out));
    TRY(rules_file ? file_path_make_absolute(rules_file, &out->rules)
                   : file_path_format(&out->rules, "%s/stile.conf", out->config.text));
    return home_choose_project(out, directory.text);
}

status home_choose_client(home *self, const char *name) {
    client_name checked;
    TRY(client_name_read(slice_of(*name ? name : CLIENT_LOCAL), &checked));
    return file_path_format(&self->client_rules, "%s/clients/%s.conf", self->config.text, checked.text);
}
