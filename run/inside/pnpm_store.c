#include "run/inside/pnpm_store.h"

#include "base/os/file.h"

#include <unistd.h>

// pnpm 11 changed both the variable and the files.
static const char *const variables[] = {"npm_config_store_dir", "pnpm_config_store_dir"};

static bool names_a_store(const char *folder, const char *name) {
    file_path path;
    CLEANUP(buffer_free) buffer text = {0};
    return !file_path_format(&path, "%s/%s", folder, name) && !file_read(path.text, &text) &&
           (slice_find(buffer_view(&text), SLICE("store-dir")) != SLICE_NOWHERE ||
            slice_find(buffer_view(&text), SLICE("storeDir")) != SLICE_NOWHERE);
}

static bool find_project(file_path *out) {
    file_path lock;
    for (bool more = getcwd(out->text, sizeof out->text); more;
         more = (*out = file_path_parent(out->text)).text[1])
        if (!file_path_format(&lock, "%s/pnpm-lock.yaml", out->text) && access(lock.text, F_OK) == 0)
            return true;
    return false;
}

static status find_folder(const char *variable, const char *in_home, file_path *out) {
    const char *moved = getenv(variable);
    return moved && *moved ? file_path_format(out, "%s/pnpm", moved)
                           : file_path_format(out, "%s/%s/pnpm", getenv("HOME"), in_home);
}

void pnpm_store_keep(void) {
    file_path project, settings, data, store;
    const char *user_home = getenv("HOME");
    if (!user_home || access(user_home, W_OK) < 0 || getenv(variables[0]) || getenv(variables[1]) ||
        !find_project(&project) || find_folder("XDG_CONFIG_HOME", ".config", &settings) ||
        find_folder("XDG_DATA_HOME", ".local/share", &data) ||
        file_path_format(&store, "%s/store", getenv("PNPM_HOME") ? getenv("PNPM_HOME") : data.text))
        return;
    if (names_a_store(project.text, ".npmrc") || names_a_store(project.text, "pnpm-workspace.yaml") ||
        names_a_store(settings.text, "rc") || names_a_store(settings.text, "config.yaml"))
        return;
    for (size_t i = 0; i < COUNT(variables); i++)
        setenv(variables[i], store.text, 1);
}
